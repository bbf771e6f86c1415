from linkspec.cli import main

main(prog_name="linkspec")
