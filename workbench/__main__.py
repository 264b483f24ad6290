from workbench.cli import start

start()
