"""`python -P -m producer`, which is how Socrates-Mol starts its own services."""

from producer.cli.main import main

if __name__ == "__main__":
    main()
