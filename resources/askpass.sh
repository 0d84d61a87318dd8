#!/bin/sh
# The system's ssh runs this to ask the user. It hands the question to Anneal, and prints the answer.
exec "$ANNEAL_NODE" -e '
  const socket = require("node:net").connect(process.env.ANNEAL_ASKPASS);
  socket.end(process.argv[1]).on("error", () => {}).pipe(process.stdout);
  socket.on("close", () => (process.exitCode = socket.bytesRead > 0 ? 0 : 1));
' -- "${SSH_ASKPASS_PROMPT:-}:$1"
