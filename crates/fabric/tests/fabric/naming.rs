use reweave_fabric::{AdapterId, Guid, NameError, Part, SwitchId, count, printable};

use crate::{TRIANGLE, fabric};

#[test]
fn every_form_of_a_name_finds_its_parts() {
    let fabric = fabric(&TRIANGLE).with_coordinates(|s| Some(format!("leaf({s},0)")));
    let named = |text| fabric.parts_named(text).unwrap();
    for text in [
        "sw2",
        "0x2",
        "S-0000000000000002",
        "0000000000000002",
        "leaf(1, 0)",
        "lid:2",
    ] {
        assert_eq!(named(text), [Part::Switch(SwitchId(1))], "{text}");
    }
    for text in [
        "node101 HCA-1",
        "node101",
        "0x65",
        "sw1:8",
        "node101:1",
        "sw1~node101",
    ] {
        assert_eq!(named(text), [Part::Adapter(AdapterId(0))], "{text}");
    }
    assert_eq!(named("sw1~sw2"), [named("sw2:1"), named("sw1:2")].concat());
    assert_eq!(named("0x900"), [named("sw1"), named("sw2")].concat());
    for part in fabric.parts() {
        assert_eq!(fabric.parts_named(&fabric.key(part)).unwrap(), [part]);
    }
}

#[test]
fn names_may_hold_the_signs_that_name_cables() {
    let fabric =
        fabric(&TRIANGLE).with_names(|guid| (guid.0 < 3).then(|| format!("MF0;a~b:{}", guid.0)));
    assert_eq!(
        fabric.parts_named("MF0;a~b:1").unwrap(),
        [Part::Switch(SwitchId(0))]
    );
    assert_eq!(fabric.parts_named("MF0;a~b:1:3").unwrap().len(), 1);
    assert_eq!(fabric.parts_named("MF0;a~b:1~MF0;a~b:2").unwrap().len(), 2);
}

#[test]
fn an_ambiguous_name_lists_the_guids() {
    let fabric = fabric(&TRIANGLE).with_names(|guid| (guid.0 < 3).then(|| "twin".to_owned()));
    let error = fabric.parts_named("twin:3").unwrap_err().to_string();
    assert!(
        error.contains(&format!("{}, {}", Guid(1), Guid(2))),
        "{error}"
    );
}

#[test]
fn what_does_not_exist_is_an_error() {
    let fabric = fabric(&TRIANGLE);
    assert!(matches!(
        fabric.parts_named("sw1:7"),
        Err(NameError::NoCable(_))
    ));
    for text in ["", "2", "sw1:999", "sw9~sw1", "~", ":"] {
        assert!(
            matches!(fabric.parts_named(text), Err(NameError::Unknown { .. })),
            "{text}"
        );
    }
    assert!(
        fabric
            .parts_named("W3")
            .unwrap_err()
            .to_string()
            .contains("sw3 [")
    );
}

#[test]
fn text_for_a_terminal_has_no_control_characters() {
    assert_eq!(printable("a\u{1b}[2J\n\"é\""), "a\\u{1b}[2J\\n\"é\"");
    assert_eq!(
        [count(0), count(999), count(1_234_567)],
        ["0", "999", "1,234,567"]
    );
}
