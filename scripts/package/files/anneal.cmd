@echo off
rem The `anneal` command of an installed app.
"%~dp0..\node\node.exe" "%~dp0command.js" %*
