/** Tells which runs of W&B's exports are in the workspace already. A name is enough only where nothing speaks against it. */
import path from 'node:path';
import { group } from 'd3-array';
import { unlessUnreadable } from '../readers/log-files.ts';
import type { Source } from '../readers/reader.ts';
import { agreementOf } from './agreement.ts';
import type { Matching } from './earlier.ts';
import type { FoundRun } from './find-runs.ts';
import { startsAlike } from './fingerprint.ts';
import { isSchedule } from './same-logs.ts';
import { holds, isUntouched, storedSourcesOf, storeOf, type EarlierImport } from './stored-logs.ts';
import { haveSameMarks, likeliest } from './wandb-namesakes.ts';
import { isGone, isUpload } from './whereabouts.ts';

/** Of the steps that two exports of one curve share. */
const MOST_DIFFERENT_SHARE = 0.05;

const TO_JOIN = 'To join them, rename the runs in W&B and export again.';

const sourcesIn = (run: FoundRun) => [...(run.sources?.values() ?? [])];

function isNear(run: FoundRun, { task }: EarlierImport): boolean {
  if (task.path === run.path || (isUpload(run.path) && isUpload(task.path))) return true;
  const mayHaveMoved = isUpload(run.path) || isUpload(task.path) || isGone(task.path);
  return mayHaveMoved && run.files.some((file) => startsAlike(file, task));
}

function holdsAll(run: FoundRun, job: EarlierImport): boolean {
  const stored = storedSourcesOf(job);
  return sourcesIn(run).every((source) => holds(stored, source));
}

/** W&B samples a long curve anew for each export, so a step that only one has says nothing. */
function compareCurves(run: FoundRun, job: EarlierImport): { agree: boolean; conflict: boolean } {
  const all = storedSourcesOf(job);
  const curves = all.filter(({ format }) => format === 'wandb');
  const found = { agree: false, conflict: false };
  for (const source of sourcesIn(run).filter(({ reader }) => reader.format === 'wandb')) {
    if (holds(all, source)) found.agree = true;
    else
      for (const stored of curves) {
        // Exports that lie side by side are one project's, and the later supersedes the earlier.
        const beside: Source = { ...source, file: path.join(run.path, stored.key) };
        const isBeside = !run.wandb?.hasNamesakes && isUntouched(beside, stored);
        for (const { name, isThere, equal, different, missing } of agreementOf(
          source,
          storeOf(job),
          stored,
        ) ?? []) {
          const isEqual =
            equal.length >= Math.min(2, equal.length + missing.length) &&
            different.length <= MOST_DIFFERENT_SHARE * equal.length;
          if (isThere && !isEqual && !isBeside) found.conflict = true;
          if (isThere && isEqual && !isSchedule(name)) found.agree = true;
        }
      }
  }
  return found;
}

const only = <T>(all: T[]) => (all.length === 1 ? all[0] : undefined);

/** The runs and the imports have one name. */
function matchNamesakes(runs: FoundRun[], imports: EarlierImport[], matching: Matching): void {
  const { earlier, notes } = matching;
  const taken = new Map<EarlierImport, FoundRun>();
  const joined = new Set<FoundRun>();
  const near = new Map(runs.map((run) => [run, imports.filter((job) => isNear(run, job))]));
  const left = () => runs.filter((run) => !earlier.has(run) && !joined.has(run));

  /** A chart's line may be of a run that a table's row, or another chart's line, has been matched with. */
  function isOpenTo(run: FoundRun, job: EarlierImport): boolean {
    const other = taken.get(job);
    if (haveSameMarks(run.wandb?.marks, job.task.wandbMarks) === false) return false;
    if (!other) return true;
    const areTwoRows = run.wandb?.marks && other.wandb?.marks;
    return !areTwoRows && other.path === run.path && !run.files.some((file) => other.files.includes(file));
  }
  function take(run: FoundRun, job: EarlierImport): void {
    const other = taken.get(job);
    if (!other) {
      taken.set(job, run);
      earlier.set(run, job);
      return;
    }
    joined.add(run);
    other.files.push(...run.files);
    other.named &&= run.named && [...other.named, ...run.named];
    other.wandb = other.wandb?.marks ? other.wandb : run.wandb;
    for (const source of sourcesIn(run)) other.sources?.set(source.file, source);
  }
  function byCurvesOrName(run: FoundRun, jobs: EarlierImport[]): EarlierImport | undefined {
    const possible = jobs.flatMap((job) => {
      const found = unlessUnreadable(() => compareCurves(run, job));
      return found && !found.conflict ? { job, agree: found.agree } : [];
    });
    const agreeing = possible.filter(({ agree }) => agree);
    if (agreeing.length > 0) return only(agreeing)?.job;
    const isOnlyOne = !run.wandb?.hasNamesakes && near.get(run)?.length === 1;
    return isOnlyOne && !taken.has(possible[0]?.job) ? possible[0]?.job : undefined;
  }
  const ways: ((run: FoundRun, jobs: EarlierImport[]) => EarlierImport | undefined)[] = [
    (run, jobs) => jobs.find((job) => unlessUnreadable(() => holdsAll(run, job))),
    ({ wandb }, jobs) => {
      if (!wandb?.marks) return undefined;
      // Equal hyperparameters alone do not make a chart's curves an earlier run's.
      const marked = jobs.filter(
        ({ task }) => wandb.hasNamesakes || haveSameMarks(wandb.marks, task.wandbMarks),
      );
      return likeliest(wandb.marks, marked, ({ task }) => task.wandbMarks);
    },
    byCurvesOrName,
  ];
  for (const choose of ways)
    for (const run of left()) {
      const job = choose(run, near.get(run)?.filter((each) => isOpenTo(run, each)) ?? []);
      if (job) take(run, job);
    }

  for (const run of left()) {
    const [name, others] = [`"${run.name}"`, near.get(run) ?? []];
    const unassigned = others.find(({ task }) => !task.wandbMarks);
    if (run.wandb?.hasNamesakes && !run.wandb.marks)
      notes.set(
        run,
        `Several runs are called ${name}, and ${path.basename(run.files[0])} does not say whose curves are whose, so they are listed apart from the hyperparameters. ${TO_JOIN}`,
      );
    else if (run.wandb?.hasNamesakes && unassigned)
      notes.set(
        run,
        `Several runs are called ${name}, and nothing says which has the curves of ${unassigned.id}, so it stays apart from the hyperparameters. ${TO_JOIN}`,
      );
    else if (others.length > 0 && !run.wandb?.hasNamesakes)
      notes.set(
        run,
        `${name} is a new run: its ID, date and points do not show it to be ${others.map(({ id }) => id).join(' or ')} of the same name. What was imported before stays as it is.`,
      );
  }
  if (joined.size > 0) matching.runs = matching.runs.filter((run) => !joined.has(run));
}

export function matchWandbRuns(imports: EarlierImport[], matching: Matching): void {
  const byName = group(imports, ({ task }) => task.wandbRun);
  for (const [name, runs] of group(matching.runs, ({ wandbRun }) => wandbRun))
    if (name !== undefined) matchNamesakes(runs, byName.get(name) ?? [], matching);
}
