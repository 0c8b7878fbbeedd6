"""How a table's space is used: dead rows, free space and index bloat."""
