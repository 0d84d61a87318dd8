/** `anneal fit`, and how the terminal shows a law. */
import { InvalidArgumentError, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { figurePdf } from '../../core/charts/pdf.ts';
import { figureSvg } from '../../core/charts/svg.ts';
import { scalingFigure, seriesBySize } from '../../core/scaling/figure.ts';
import type { Fit } from '../../core/scaling/fit.ts';
import {
  coefficientRows,
  formatCount,
  formatSignificant,
  formatInterval,
  heldOutText,
  lawText,
} from '../../core/scaling/format.ts';
import { allocate, CONFIDENCE, defaultCompute, type Point } from '../../core/scaling/law.ts';
import { formatLoss, plural } from '../../core/system/units.ts';
import { overwriteOption, outputFile, printBeside, type OverwriteOption } from '../output-file.ts';
import { parseNumber, sayNotes, subcommand, table, type JsonOption } from '../terminal.ts';

export interface ComputeOption {
  compute?: number;
}

interface FitOptions extends OverwriteOption, JsonOption, ComputeOption {
  paramsColumn?: string;
  tokensColumn?: string;
  lossColumn?: string;
  where?: { column: string; value: string }[];
  svg?: string;
  pdf?: string;
}

export function addComputeOption(command: Command): Command {
  const help =
    'The compute budget to give the best model size for. Default: ten times that of the largest run.';
  return command.option('--compute <flops>', help, (text) => {
    const flops = parseNumber(text);
    if (flops <= 0) throw new InvalidArgumentError('It must be a number above 0, such as 1e21.');
    return flops;
  });
}

/** The JSON and the text for a fit. */
export function presentFit(fit: Fit, points: Point[], notes: string[], { compute }: ComputeOption) {
  const { law, intervals, objective, heldOut } = fit;
  const best = allocate(fit, compute ?? defaultCompute(points));
  const json = {
    ...law,
    intervals,
    confidence: CONFIDENCE,
    resamples: fit.resampled.length,
    objective,
    points: points.length,
    optimal: best,
    held_out: heldOut && { ...heldOut, relative_error: heldOut.predicted / heldOut.loss - 1 },
    notes: [...notes, ...fit.notes],
  };
  const interval = `${100 * CONFIDENCE} % INTERVAL`;
  const paragraphs = [
    `${lawText(law)}\nfrom ${plural(points.length, 'point')}, with a Huber objective of ${formatSignificant(objective, 6)}`,
    table([
      ['', 'VALUE', interval],
      ...coefficientRows(fit).map((row) => [row.symbol, row.value, row.interval]),
    ]),
    best &&
      table([
        [`Best for ${formatSignificant(best.flops)} FLOPs`, 'VALUE', interval],
        ['Parameters', formatCount(best.params), formatInterval(best.intervals?.params, formatCount)],
        ['Tokens', formatCount(best.tokens), formatInterval(best.intervals?.tokens, formatCount)],
        ['Loss', formatLoss(best.loss), formatInterval(best.intervals?.loss, formatLoss)],
      ]),
    heldOut && heldOutText(heldOut),
  ];
  return { json, text: paragraphs.filter(Boolean).join('\n\n') };
}

function parseCondition(text: string, earlier: FitOptions['where'] = []): FitOptions['where'] {
  const [, column, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!column) throw new InvalidArgumentError('Write it as column=value.');
  return [...earlier, { column, value }];
}

export function addFitCommand(program: Command, call: Call): void {
  addComputeOption(
    subcommand(program, 'fit <table>', 'Fit a scaling law to a CSV or JSON table of finished runs.'),
  )
    .option(
      '--params-column <name>',
      "The column with each model's parameters, or a dotted path such as config.params. Default: one with a usual name.",
    )
    .option(
      '--tokens-column <name>',
      'The column with the tokens that each model trained on, or with its FLOPs. Default: one with a usual name.',
    )
    .option(
      '--loss-column <name>',
      'The column with the final loss of each model. Default: one with a usual name.',
    )
    .option(
      '--where <column=value>',
      'Take only the rows that have this value in this column. It may be repeated, and all must hold.',
      parseCondition,
    )
    .option('--svg <file>', 'Draw the points and the law into this SVG file.')
    .option('--pdf <file>', 'Draw the same into this PDF file, a chart to a page.')
    .addOption(overwriteOption())
    .action(async (file: string, options: FitOptions) => {
      const writeSvg = options.svg !== undefined && outputFile(options.svg, 'svg', [file], options);
      const writePdf = options.pdf !== undefined && outputFile(options.pdf, 'pdf', [file], options);
      const columns = {
        params: options.paramsColumn,
        tokens: options.tokensColumn,
        loss: options.lossColumn,
      };
      const { points, notes } = await call('scaling.read', { file, columns, where: options.where });
      sayNotes(notes);
      const fit = await call('scaling.fit', { points });
      sayNotes(fit.notes);
      if (writeSvg || writePdf) {
        const figures = (['tokens', 'flops'] as const).map((against) =>
          scalingFigure(seriesBySize(points), fit.law, against),
        );
        if (writeSvg) writeSvg(figureSvg(figures));
        if (writePdf) writePdf(await figurePdf(figures));
      }
      const { json, text } = presentFit(fit, points, notes, options);
      printBeside([options.svg, options.pdf], options, json, () => text);
    });
}
