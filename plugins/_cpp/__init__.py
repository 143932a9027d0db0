"""The C++ that plugins generate: enums and keys for variants, and structs for buffers."""
