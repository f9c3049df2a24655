"""The `socrates` command. Commands parse, make one call and print; heavy imports wait until they run."""
