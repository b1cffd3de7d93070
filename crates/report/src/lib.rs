//! Self-contained HTML reports of a fabric.
