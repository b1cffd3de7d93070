//! Fabric captures and forwarding-table files, in and out.
