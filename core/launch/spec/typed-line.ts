/** A command line that a shell on the server runs, as the arguments of a job. */

const SHELL = ['bash', '-c', '--'];

export const shellArguments = (line: string): string[] => [...SHELL, line];

/** The inverse. Null for any other command. */
export const typedLineOf = (argv: string[]): string | null =>
  argv.length === SHELL.length + 1 && SHELL.every((word, at) => argv[at] === word)
    ? argv[SHELL.length]
    : null;
