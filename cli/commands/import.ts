/** `anneal import`, which lists other tools' logs as runs. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { allNotes, describeImport, type ImportProgress } from '../../core/metrics/import/result.ts';
import { formatInteger, formatRoughly } from '../../core/system/units.ts';
import { printResult, sayNotes, showProgress, subcommand, table, type JsonOption } from '../terminal.ts';

function emit({ text, fraction, secondsLeft }: ImportProgress): void {
  showProgress({
    fraction,
    text: secondsLeft === null ? text : `${text}, ${formatRoughly(secondsLeft)} left`,
  });
}

export function addImportCommand(program: Command, call: Call): void {
  subcommand(
    program,
    'import',
    "List other tools' logs as runs, with their hyperparameters. Importing again adds only what is new.",
  )
    .argument(
      '<paths...>',
      "TensorBoard's event files, Lightning's metrics.csv, transformers' trainer_state.json, W&B's CSV exports, or folders that hold them at any depth.",
    )
    .action(async (paths: string[], options: JsonOption) => {
      const result = await call('imports.add', { paths }, { emit });
      sayNotes(allNotes(result));
      const rows = result.runs.map(({ id, name, change, series, points, place }) =>
        [id, name, change, formatInteger(series), formatInteger(points), place].map((cell) =>
          cell.replace(/\s+/g, ' '),
        ),
      );
      printResult(options, result, () =>
        [table([['ID', 'NAME', 'CHANGE', 'SERIES', 'POINTS', 'PATH'], ...rows]), describeImport(result)].join(
          '\n',
        ),
      );
    });
}
