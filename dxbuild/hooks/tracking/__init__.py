"""Find out what a plugin depends on without saying so: the files, variables, programs and modules it uses."""
