/**
 * A run that `sweep next` has proposed is in its sweep, but not in its grid. Crossing its size, rate and budget with the
 * others would cost many times the sweep.
 */
import { AXES, sizeText } from './design/axes.ts';
import { branchesByTrunk } from './design/design.ts';
import { keyOf } from './design/keys.ts';
import type { SweepRequest } from './design/schema.ts';
import type { SweepRecord } from './record.ts';
import { requestOf } from './reproduce.ts';
import type { RunPrediction } from './stored-predictions.ts';

export function withoutProposed(record: SweepRecord, predictions: RunPrediction[]): SweepRecord {
  const grid = branchesByTrunk(record.trunks, record.branches).flatMap(([{ size, lr, seed }, own]) => {
    const proposed = predictions.filter(
      ({ run }) => run.setting === sizeText(size) && run.lr === lr && run.seed === seed,
    );
    return own.filter(({ budget }) => !proposed.some(({ run }) => run.budget === budget));
  });
  if (grid.length === 0 || grid.length === record.branches.length) return record;
  const trunks = branchesByTrunk(record.trunks, grid).map(([trunk]) => trunk);
  return { ...record, trunks, branches: record.branches.filter((branch) => grid.includes(branch)) };
}

/** A request that adds to the grid takes the lists that it leaves out from the grid alone. */
export function withGridLists(
  request: SweepRequest,
  record: SweepRecord,
  predictions: RunPrediction[],
): SweepRequest {
  const grid = withoutProposed(record, predictions);
  const varied = Object.keys(request.vary ?? {}).map(keyOf);
  const unlisted = AXES.filter(
    ({ list, varies }) =>
      !request[list]?.length &&
      !varies.some((name) => name in request.settings || (list !== 'sizes' && varied.includes(keyOf(name)))),
  );
  const adds =
    unlisted.length < AXES.length || varied.length > 0 || request.decays?.length || request.recipes?.length;
  if (grid === record || !adds) return request;
  const { vary = {}, ...lists } = requestOf(grid);
  const listed = { ...lists, rates: lists.rates ?? vary.lr, seeds: lists.seeds ?? vary.seed };
  return { ...request, ...Object.fromEntries(unlisted.map(({ list }) => [list, listed[list]])) };
}
