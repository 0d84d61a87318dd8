/** The `anneal` command. Its exit status is 0 when done, 1 when the work failed, and 2 when the input was refused. */
import { Command, CommanderError } from 'commander';
import { createApi, type Call } from '../core/api/api.ts';
import { AnnealError, errorCode, toProblem, type Problem } from '../core/system/errors.ts';
import { appVersion } from '../core/system/paths.ts';
import { flagOf } from '../core/system/wording.ts';
import { addBenchCommand } from './commands/bench.ts';
import { addBenchmarkCommands } from './commands/benchmarks.ts';
import { addEngineCommands } from './commands/engines.ts';
import { addExportCommand } from './commands/export.ts';
import { addFitCommand } from './commands/fit.ts';
import { addGpusCommand } from './commands/gpus.ts';
import { addImportCommand } from './commands/import.ts';
import { addJobCommands } from './commands/jobs.ts';
import { addLaunchCommands } from './commands/launch.ts';
import { addMetricsCommand } from './commands/metrics.ts';
import { addModelCommands } from './commands/models.ts';
import { addSweepCommands } from './commands/sweep/index.ts';
import { addTrainCommand } from './commands/train.ts';
import { addWeightsCommands } from './commands/weights.ts';
import { addServeCommand, openWorkbench } from './commands/workbench.ts';
import { addWorkspaceCommands } from './commands/workspace.ts';
import { handleInterrupts } from './interrupt.ts';
import { printFailure, sayProblem } from './terminal.ts';

const COMMANDS = [
  addTrainCommand,
  addModelCommands,
  addExportCommand,
  addSweepCommands,
  addFitCommand,
  addGpusCommand,
  addLaunchCommands,
  addJobCommands,
  addMetricsCommand,
  addImportCommand,
  addWeightsCommands,
  addBenchmarkCommands,
  addBenchCommand,
  addEngineCommands,
  addWorkspaceCommands,
  addServeCommand,
];

export function buildProgram(call: Call): Command {
  const program = new Command('anneal')
    .description('A workbench for training small GPTs. With no command, it opens the window.')
    .version(appVersion(), '-V, --version', "Print Anneal's version.")
    .showHelpAfterError('Add --help to see the commands and flags.')
    .exitOverride();
  for (const add of COMMANDS) add(program, call);
  return program;
}

function flagsOf(command: Command): (string | undefined)[] {
  return [...command.options.map(({ long }) => long), ...command.commands.flatMap(flagsOf)];
}

/** A call that refuses its input names the part at fault as a setting, though no flag may stand for it. */
function withRealFlags(problem: Problem, program: Command): Problem {
  const { setting, message } = problem;
  if (!setting || flagsOf(program).includes(flagOf(setting))) return problem;
  return { ...problem, setting: undefined, message: message.replace(`{setting:${setting}}`, `"${setting}"`) };
}

export async function main(args: string[]): Promise<number> {
  const api = createApi();
  process.on('exit', api.close);
  // A reader such as `head` may go away. That ends the command, and no job.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => process.exit(errorCode(error) === 'EPIPE' ? 0 : 1));
  }
  handleInterrupts();
  const program = buildProgram(api.call);
  try {
    await (args.length === 0 ? openWorkbench(api.call) : program.parseAsync(args, { from: 'user' }));
    return 0;
  } catch (error) {
    // What follows `--` is the user's own command.
    const json = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json');
    if (error instanceof CommanderError) {
      if (error.exitCode === 0) return 0;
      printFailure(json, {
        code: 'usage',
        message: error.message.replace(/^error: /, ''),
        hint: 'Add --help to see the flags.',
      });
      return 2;
    }
    if (process.env.ANNEAL_DEBUG && !(error instanceof AnnealError)) console.error(error);
    const problem = withRealFlags(toProblem(error), program);
    sayProblem(problem);
    printFailure(json, problem);
    return problem.refused ? 2 : 1;
  } finally {
    api.close();
  }
}
