/** `anneal sweep extend`. */
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { keyOf } from '../../../core/sweep/design/keys.ts';
import { extensionText, joinExtensions, type Extension } from '../../../core/sweep/results/extension.ts';
import { factorsOf } from '../../../core/sweep/results/factors.ts';
import { optimaOf, type Optimum } from '../../../core/sweep/results/optima.ts';
import type { SweepReport } from '../../../core/sweep/results/report.ts';
import { refusal } from '../../../core/system/errors.ts';
import { formatAlternatives } from '../../../core/system/units.ts';
import { findSweep } from '../../job-names.ts';
import { reconnect } from '../../remote.ts';
import { say, subcommand, type JsonOption } from '../../terminal.ts';
import { runSweep } from './run.ts';

interface ExtendOptions extends JsonOption {
  key?: string;
  dryRun?: boolean;
  detach?: boolean;
}

const BY_HAND = 'To add a value yourself, run the sweep again with {setting:vary} KEY=VALUE.';

function chosenOptima(report: SweepReport, typed: string | undefined): Optimum[] {
  const keys = factorsOf(report).flatMap(({ key, isNumber }) => (isNumber ? key : []));
  if (keys.length === 0) throw refusal('nothing-to-extend', 'The sweep varies no number.', BY_HAND);
  if (typed === undefined) return optimaOf(report);
  const key = [typed, keyOf(typed)].find((each) => keys.includes(each));
  if (key) return optimaOf(report).filter((optimum) => optimum.key === key);
  throw refusal('bad-vary', `The sweep varies no number "${typed}".`, `Use ${formatAlternatives(keys)}.`);
}

function nothingToExtend(optima: Optimum[]): Error {
  const limited = optima.find(({ position }) => position === 'limit');
  if (optima.length === 0 || optima.some(({ position }) => position === 'unfinished')) {
    const message = 'Not enough has finished to say whether an optimum lies at the edge of its grid.';
    return refusal(
      'nothing-to-extend',
      message,
      'Wait for the sweep, or finish it with `anneal sweep resume`.',
    );
  }
  const message = limited
    ? `The grid of ${limited.key} cannot be extended. ${limited.obstacle ?? `Its range ends at ${limited.best}.`}`
    : 'No optimum lies at the edge of its grid.';
  return refusal('nothing-to-extend', message, BY_HAND);
}

/** A request crosses its lists, so the new values of two keys alone would add only the corner of the grid. */
function withWholeGrid({ vary }: Extension, optima: Optimum[]): Extension {
  const keys = Object.keys(vary);
  const tried = (key: string) =>
    optima.flatMap((each) => (each.key === key ? each.points.map(({ value }) => value) : []));
  if (keys.length === 1) return { vary };
  return { vary: Object.fromEntries(keys.map((key) => [key, [...new Set([...tried(key), ...vary[key]])]])) };
}

export function addExtendCommand(sweep: Command, call: Call): void {
  subcommand(
    sweep,
    'extend <sweep>',
    'Add a value past each edge of the grid at which an optimum lies, and run it.',
  )
    .option(
      '--key <key>',
      'Extend only this varied number, such as lr. Default: all that have an optimum at an edge.',
    )
    .option('--dry-run', 'Print the command of every job that it would add, and run none.')
    .option('--detach', "Queue the jobs, print the sweep's id and return at once.")
    .action(async (given: string, options: ExtendOptions) => {
      const { id } = await findSweep(call, given);
      await reconnect(call, id);
      const report = await call('sweeps.get', { id });
      const optima = chosenOptima(report, options.key);
      const extension = joinExtensions(optima);
      if (!extension) throw nothingToExtend(optima);
      say(`Extending the grid by ${extensionText(extension)}.`);
      await runSweep(
        call,
        { out: report.folder, data: [], settings: {}, adds: true, ...withWholeGrid(extension, optima) },
        options,
      );
    });
}
