from howfar.app.cli import main

main(prog_name="howfar")
