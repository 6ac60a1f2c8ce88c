from palace_cli import run

run()
