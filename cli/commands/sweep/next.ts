/** `anneal sweep next`. */
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { formatCount, formatInterval, formatSignificant } from '../../../core/scaling/format.ts';
import { CONFIDENCE, flopsOf } from '../../../core/scaling/law.ts';
import { rateText } from '../../../core/sweep/design/axes.ts';
import { describeValues } from '../../../core/sweep/design/value-text.ts';
import type { Proposal } from '../../../core/sweep/next/propose.ts';
import { predictionRecord } from '../../../core/sweep/results/predictions.ts';
import { refusal } from '../../../core/system/errors.ts';
import { formatInteger, formatLoss } from '../../../core/system/units.ts';
import { findSweep } from '../../job-names.ts';
import { reconnect } from '../../remote.ts';
import { printResult, say, sayNotes, subcommand, table, type JsonOption } from '../../terminal.ts';
import { parseCompute } from '../fit.ts';
import { runSweep } from './run.ts';

interface NextOptions extends JsonOption {
  compute?: number;
  start?: boolean;
  detach?: boolean;
}

function proposalText({ prediction, unit }: Proposal): string {
  const { run, params, tokens, loss, interval, lawInterval } = prediction;
  const values = describeValues(run.values);
  const rows = table([
    ['Size', `${run.setting}, with ${formatInteger(params)} parameters`],
    [
      'Budget',
      `${formatInteger(run.budget)} ${unit}${unit === 'tokens' ? '' : `, or ${formatCount(tokens)} tokens`}`,
    ],
    ['Rate', rateText(run.lr)],
    ...(values.length > 0 ? [['Values', values.join(', ')]] : []),
    ['Predicted loss', formatLoss(loss)],
    [
      `${100 * CONFIDENCE} % interval`,
      `${formatInterval(interval, formatLoss)} for this run, ${formatInterval(lawInterval, formatLoss)} for the law`,
    ],
  ]);
  return `The next run, of ${formatSignificant(flopsOf(prediction))} FLOPs:\n\n${rows}`;
}

export function addNextCommand(sweep: Command, call: Call): void {
  subcommand(
    sweep,
    'next <sweep>',
    'Propose the size, budget and rate for a compute budget, and predict the loss.',
  )
    .option(
      '--compute <flops>',
      "The FLOPs to spend, counted as 6 × parameters × tokens. Default: four times those of the sweep's largest run.",
      parseCompute,
    )
    .option(
      '--start',
      'Add the run to the sweep, and show its result against the prediction, as `sweep run` does.',
    )
    .option('--detach', "With --start, queue the run, print the sweep's id and return at once.")
    .action(async (given: string, options: NextOptions) => {
      if (options.detach && !options.start)
        throw refusal(
          'bad-setting',
          '--detach applies only with --start.',
          'Add --start, or leave --detach out.',
        );
      const { id } = await findSweep(call, given);
      await reconnect(call, id);
      const proposal = await call('sweeps.next', { id, compute: options.compute });
      const { prediction, request, command, notes, unit } = proposal;
      sayNotes(notes);
      if (options.start) {
        say(proposalText(proposal));
        return runSweep(call, request, { json: options.json, detach: options.detach });
      }
      const json = { ...predictionRecord(prediction), unit, flops: flopsOf(prediction), command, notes };
      printResult(options, json, () => `${proposalText(proposal)}\n\n${command}`);
    });
}
