/** What a sweep has found, as the one list of sentences, tables and charts that the terminal, the window and the report show. */
import type { Block } from '../../report/document.ts';
import {
  compareLaws,
  lawsFigure,
  savingText,
  type LawComparison,
  type NamedFit,
} from '../../scaling/compare.ts';
import { lawText } from '../../scaling/format.ts';
import { comparisonBlocks } from './comparison-blocks.ts';
import { comparisonAnswers } from './comparison-text.ts';
import { comparisonsOf, mainComparison } from './comparisons.ts';
import { joinExtensions, type Extension } from './extension.ts';
import { factorName, factorsOf, levelsKey, levelsOf, variedKeys } from './factors.ts';
import { optimaOf } from './optima.ts';
import { optimumAnswer, optimumBlocks } from './optimum-blocks.ts';
import { keyedLevels, listText } from './place-text.ts';
import type { BranchRow, SweepReport } from './report.ts';
import { branchesByRecipe } from './summary.ts';

export interface ResultSection {
  kind: 'answer' | 'optimum' | 'comparison' | 'laws';
  /** No two sections have the same. */
  heading: string;
  blocks: Block[];
  /** Of a section whose optima lie at an edge. It is for `sweeps.start`, with `out` and `adds`. */
  extension?: Extension;
}

interface Finding {
  answers: string[];
  section: ResultSection;
}

export function controlFit(report: SweepReport, fits: NamedFit[]): NamedFit | undefined {
  const control = branchesByRecipe(report).at(0);
  return fits.find(({ name }) => name === control?.name);
}

/** Each other law against the control's. Empty if the control has none. */
export function lawComparisons(report: SweepReport, fits: NamedFit[]): LawComparison[] {
  const control = controlFit(report, fits);
  return control ? fits.filter((fit) => fit !== control).map((fit) => compareLaws(control, fit)) : [];
}

function lawFindings(report: SweepReport, fits: NamedFit[]): Finding[] {
  if (fits.length < 2) return [];
  const savings = lawComparisons(report, fits);
  const table = {
    title: 'The law of each recipe',
    columns: [{ label: 'Recipe' }, { label: 'Law' }, { label: 'Points', align: 'right' as const }],
    rows: fits.map(({ name, fit, points }) => [name, lawText(fit.law), points.length]),
    notes: savings.flatMap(({ notes }) => notes),
  };
  const answers = savings.map((each) => savingText(each) + (each.overlap ? '' : ' This is extrapolated.'));
  const blocks = [{ table }, { figure: lawsFigure(fits) }];
  return [{ answers, section: { kind: 'laws', heading: 'Compute at equal loss', blocks } }];
}

function factorFindings(report: SweepReport): Finding[] {
  const { unit } = report.record.settings;
  const [factors, comparisons, optima] = [factorsOf(report), comparisonsOf(report), optimaOf(report)];
  return factors.flatMap((factor) => {
    const { key } = factor;
    const [compared, best] = [
      comparisons.filter((each) => each.key === key),
      optima.filter((each) => each.key === key),
    ];
    const main = mainComparison(compared, factors);
    const extension = joinExtensions(best) ?? undefined;
    const findings: Finding[] = [];
    if (best.length > 0) {
      const blocks = optimumBlocks(best, factor, unit);
      const section = { kind: 'optimum' as const, heading: `The best ${key}`, blocks, extension };
      findings.push({ answers: [optimumAnswer(best, unit)], section });
    }
    if (main) {
      const blocks = comparisonBlocks(main, compared, factor, unit);
      const section = {
        kind: 'comparison' as const,
        heading: `Each ${factorName(key)} against the control`,
        blocks,
      };
      findings.push({ answers: comparisonAnswers(main, compared, factors, unit), section });
    }
    return findings;
  });
}

/** Names what all that diverged have in common, which is mostly the cause. */
function divergenceText(branches: BranchRow[]): string[] {
  const diverged = branches.filter((branch) => branch.diverged);
  if (diverged.length === 0) return [];
  const shared = variedKeys(branches).filter(
    (key) => new Set(diverged.map((each) => levelsKey(each, [key]))).size === 1,
  );
  const values = listText(keyedLevels(levelsOf(diverged[0], shared)));
  const [verb, who] = diverged.length > 1 ? ['are', 'All have'] : ['is', 'It has'];
  return [
    `${diverged.length} of ${branches.length} branches diverged, and ${verb} left out.${values && ` ${who} ${values}.`}`,
  ];
}

/** What the answer does not rest on. */
function gapsOf({ branches }: SweepReport): string[] {
  const open = branches.filter((branch) => {
    const runs = [branch, ...branch.stages];
    return !runs.some(({ diverged }) => diverged) && runs.some(({ job }) => job?.state !== 'done');
  }).length;
  const waiting = `${open} of ${branches.length} branches ${open > 1 ? 'have' : 'has'} not finished, so this may change.`;
  return [...divergenceText(branches), ...(open > 0 ? [waiting] : [])];
}

/**
 * The answer comes first. Empty if nothing is varied but sizes, budgets and seeds, or nothing has finished. `fits` has
 * the laws of those `pointsByRecipe` that could be fitted, under their names.
 */
export function resultSections(report: SweepReport, fits: NamedFit[]): ResultSection[] {
  const findings = [...factorFindings(report), ...lawFindings(report, fits)];
  if (findings.length === 0) return [];
  const blocks = [...findings.flatMap(({ answers }) => answers), ...gapsOf(report)].map((text) => ({ text }));
  return [{ kind: 'answer', heading: 'Answer', blocks }, ...findings.map(({ section }) => section)];
}
