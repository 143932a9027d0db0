"""A container as YAML in LLVM's form, and back."""
