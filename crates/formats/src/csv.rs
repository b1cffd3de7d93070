//! CSV in which text stays text, whatever a node is called.

use std::borrow::Cow;
use std::fmt::Display;

/// One record with its line feed, quoted as in RFC 4180.
///
/// A field that a spreadsheet would run as a formula gets an apostrophe in front.
///
/// ```
/// use reweave_formats::csv::row;
///
/// assert_eq!(row(["leaf(1,2)", "=1+1", "-0.5"]), "\"leaf(1,2)\",'=1+1,-0.5\n");
/// assert_eq!(row([&"load" as &dyn std::fmt::Display, &12]), "load,12\n");
/// ```
pub fn row(fields: impl IntoIterator<Item = impl Display>) -> String {
    let mut row = String::new();
    for (index, value) in fields.into_iter().enumerate() {
        if index > 0 {
            row.push(',');
        }
        row.push_str(&field(&value.to_string()));
    }
    row.push('\n');
    row
}

fn field(text: &str) -> Cow<'_, str> {
    let number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !number
        || text.starts_with(['\t', '\r']);
    let text: Cow<'_, str> = if formula {
        format!("'{text}").into()
    } else {
        text.into()
    };
    // Semicolons and tabs separate fields in some locales.
    if text.contains([',', '"', '\n', '\r', ';', '\t']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::row;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        assert_eq!(
            row(["@SUM(A1)", " =x", "-inf", "+3"]),
            "'@SUM(A1),' =x,'-inf,+3\n"
        );
        assert_eq!(
            row(["=a,\"b\"", "x;=1", ""]),
            "\"'=a,\"\"b\"\"\",\"x;=1\",\n"
        );
    }
}
