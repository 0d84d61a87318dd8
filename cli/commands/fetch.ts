/** `anneal fetch`, for models and data sets. */
import { InvalidArgumentError, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { parseHubName } from '../../core/hub/names.ts';
import { DEFAULT_MAX_SIZE, readSizeLimit } from '../../core/hub/size-limit.ts';
import { errorCode, refusal, toProblem } from '../../core/system/errors.ts';
import { formatBytes } from '../../core/system/units.ts';
import { printResult, sayNotes, stepReporter, subcommand, type JsonOption } from '../terminal.ts';

type FetchOptions = JsonOption & { dataset?: boolean; maxSize?: number; subset?: string };

function parseSize(text: string): number {
  const { value, problem } = readSizeLimit(text);
  if (value === undefined) throw new InvalidArgumentError(problem ?? 'It is empty.');
  return value;
}
parseSize.allowed = 'a size, such as 500MB';

async function fetchByName(
  call: Call,
  name: string,
  { dataset, maxSize, subset }: FetchOptions,
): Promise<{ folder: string; notes?: string[] }> {
  const context = { emit: stepReporter() };
  const asDataset = () => call('datasets.fetch', { name, maxSize, subset }, context);
  if (dataset || parseHubName(name).isDataset || maxSize !== undefined || subset) return asDataset();
  try {
    return await call('models.fetch', { name }, context);
  } catch (error) {
    if (errorCode(error) !== 'no-such-model') throw error;
    const { code, message, hint } = toProblem(error);
    return asDataset().catch((second: unknown) => {
      if (errorCode(second) !== 'no-such-dataset') throw second;
      throw refusal(code, `${message} There is no such data set either.`, hint);
    });
  }
}

export function addFetchCommand(program: Command, call: Call): void {
  subcommand(
    program,
    'fetch',
    'Fetch a model or a data set from Hugging Face into the workspace, or finish fetching it.',
  )
    .argument(
      '<name>',
      "Its name, such as openai-community/gpt2 or roneneldan/TinyStories, or its page's address. Add @REVISION for a branch, a tag or a commit.",
    )
    .option('--dataset', 'Take the data set, where a model has the same name.')
    .option(
      '--max-size <size>',
      `The most of a data set to fetch, in whole files and with some of each split. Default: ${formatBytes(DEFAULT_MAX_SIZE)}.`,
      parseSize,
    )
    .option(
      '--subset <name>',
      "One of a data set's subsets, or one of its folders. Default: its default subset.",
    )
    .action(async (name: string, options: FetchOptions) => {
      const fetched = await fetchByName(call, name, options);
      sayNotes(fetched.notes ?? []);
      printResult(options, fetched, () => fetched.folder);
    });
}
