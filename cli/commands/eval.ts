/** What `anneal eval` asks for, and how it prints a loss and task scores. */
import type { Call } from '../../core/api/api.ts';
import type { ModelEvaluationRequest } from '../../core/infer/tasks/evaluate-model.ts';
import type { Evaluation } from '../../core/infer/evaluate.ts';
import { scoresTable } from '../../core/infer/tasks/table.ts';
import type { TaskScore } from '../../core/infer/tasks/task.ts';
import { cellText } from '../../core/report/table.ts';
import { formatInteger } from '../../core/system/units.ts';
import type { Settings } from '../../core/train/settings/settings.ts';
import { printResult, progressBar, sayNotes, showStatus, table, type JsonOption } from '../terminal.ts';

export type EvalOptions = JsonOption & Pick<Settings, 'engine' | 'device'> & Partial<ModelEvaluationRequest>;

function lossText(result: Evaluation): string {
  const bySource = Object.entries(result.by_source);
  return table([
    ['Loss', `${result.loss.toFixed(5)} nats/token`],
    ...(bySource.length > 1 ? bySource.map(([name, loss]) => [`  on ${name}`, loss.toFixed(5)]) : []),
    ['Bits/byte', result.bits_per_byte.toFixed(5)],
    [
      'Tokens',
      `${formatInteger(result.tokens)} in ${formatInteger(result.windows)} windows of ${formatInteger(result.block_size)}`,
    ],
  ]);
}

function scoresText(scores: Record<string, TaskScore>): string {
  const { columns, rows, notes = [] } = scoresTable(scores);
  return [table([columns.map(({ label }) => label), ...rows.map((row) => row.map(cellText))]), ...notes].join(
    '\n',
  );
}

export async function printEvaluation(call: Call, checkpoint: string, options: EvalOptions): Promise<void> {
  const result = await call(
    'models.evaluate',
    { ...options, checkpoint },
    { emit: (fraction) => showStatus(progressBar(fraction)) },
  );
  sayNotes(result.notes);
  printResult(options, result, () =>
    ['loss' in result && lossText(result), result.tasks && scoresText(result.tasks)]
      .filter(Boolean)
      .join('\n\n'),
  );
}
