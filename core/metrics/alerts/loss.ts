/** Raises the alert of a job whose loss is NaN or infinite. */
import { min } from 'd3-array';
import { raiseAlert, readAlerts } from '../../jobs/store/alerts.ts';
import { attemptsOf } from '../../jobs/store/folder.ts';
import { formatInteger } from '../../system/units.ts';
import type { SeriesInfo } from '../queries.ts';

/** The best loss so far starts out infinite, and a loss scale may overflow in good health. */
export const isLoss = (name: string): boolean =>
  /loss(?!less|y|ar)/i.test(name) && !/best|loss[\W_]?scal/i.test(name);

/** A running minimum is infinite as the job starts, whatever it is called. */
const startsInfinite = ({ notFiniteAt, last }: SeriesInfo, all: SeriesInfo[]) =>
  !Number.isNaN(last) &&
  notFiniteAt === min(all, ({ format, firstStep }) => (format === 'gpus' ? undefined : firstStep));

/** A resumed job's series still hold what an earlier attempt has been alerted for. */
export function checkLoss(folder: string, attempt: number, series: SeriesInfo[]): void {
  const told = attemptsOf(folder).flatMap((each) => readAlerts(folder, each).map(({ message }) => message));
  const message = series
    .filter((each) => isLoss(each.name) && !startsInfinite(each, series))
    .flatMap(({ name, notFiniteAt: step }) => (step === null ? [] : { name, step }))
    .sort((a, b) => a.step - b.step)
    .map(({ name, step }) => `"${name}" became NaN or infinite at step ${formatInteger(step)}.`)
    .at(0);
  if (message && !told.includes(message)) raiseAlert(folder, attempt, 'loss-not-finite', message);
}
