/** Task scores as the table that the terminal and the window show. */
import type { Cell, Table } from '../../report/table.ts';
import type { TaskScore } from './task.ts';

const percent = (share: number) => (100 * share).toFixed(1);

const shareCell = (share: number | undefined, error: number | null = null): Cell =>
  share === undefined
    ? null
    : {
        text: `${percent(share)}${error === null ? '' : ` ± ${percent(error)}`} %`,
        value: share,
        spread: error,
      };

export function scoresTable(scores: Record<string, TaskScore>): Table {
  return {
    title: 'Task scores',
    columns: ['Task', 'Questions', 'acc', 'acc_norm', 'Chance'].map((label) => ({ label })),
    rows: Object.entries(scores).map(([name, score]) => [
      name,
      score.items,
      shareCell(score.acc, score.acc_stderr),
      shareCell(score.acc_norm, score.acc_norm_stderr),
      shareCell(score.chance),
    ]),
    notes: ["± is one standard error. acc_norm divides each choice's log-likelihood by its characters."],
  };
}
