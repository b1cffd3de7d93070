//! Turns FABRIC and TABLES arguments into a fabric and its tables.
