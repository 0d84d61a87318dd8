/** The calls that ingest, query and export benchmark tables. */
import { z } from 'zod';
import type { IngestReport } from '../../benchmarks/ingest.ts';
import { profileText, saveProfile } from '../../benchmarks/labels/profile.ts';
import { exportFile } from '../../benchmarks/query/export-file.ts';
import { exportSchema, type ExportQuery } from '../../benchmarks/query/requests.ts';
import { readView, saveView, viewSchema } from '../../benchmarks/query/view.ts';
import { deleteTable, isUpload, listTables } from '../../benchmarks/store/tables.ts';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatOfName, replaceInput, type ReplaceOptions } from '../../system/output-rules.ts';
import { outputTaken, withStaging } from '../../system/outputs.ts';
import { userPath } from '../../system/paths.ts';
import { ingestContract, queryContract } from '../sidecars/benchmarks.ts';
import type { Services } from './common.ts';
import { exportToWindow } from './window-export.ts';

/** `uploads` has the paths of the sources that are copies of what was dropped in a browser. */
function listing() {
  const { tables, problems } = listTables();
  const uploads = tables.flatMap(({ sources }) => sources.map(({ path }) => path).filter(isUpload));
  return { tables, problems, uploads };
}
export type TableListing = ReturnType<typeof listing>;

export const benchmarksContract = {
  'benchmarks.list': { input: z.object({}), output: typed<TableListing>() },
  'benchmarks.preview': ingestContract.preview,
  'benchmarks.ingest': {
    ...ingestContract.ingest,
    input: ingestContract.ingest.input.omit({ staging: true }),
    output: typed<IngestReport>(),
  },
  'benchmarks.delete': {
    input: z.object({ table: z.string() }),
    output: z.object({ notes: z.array(z.string()) }),
  },
  'benchmarks.view': { input: z.object({ table: z.string() }), output: viewSchema },
  'benchmarks.saveView': { input: z.object({ table: z.string(), view: viewSchema }), output: z.void() },
  'benchmarks.profile': { input: z.object({}), output: z.string() },
  'benchmarks.saveProfile': { input: z.object({ text: z.string() }), output: z.void() },
  'benchmarks.page': queryContract.page,
  'benchmarks.filled': queryContract.filled,
  'benchmarks.choices': queryContract.choices,
  'benchmarks.summary': queryContract.summary,
  'benchmarks.comparison': queryContract.comparison,
  'benchmarks.sql': queryContract.sql,
  'benchmarks.source': queryContract.source,
  'benchmarks.export': {
    input: exportSchema.extend({ ...replaceInput, out: z.string() }),
    output: z.object({ rows: z.int(), notes: z.array(z.string()) }),
  },
  /** An export's content, for a window to save. */
  'benchmarks.download': { input: exportSchema, output: typed<Uint8Array>() },
} satisfies Contract;

const withUserPaths = <Request extends { paths: string[]; profile?: string }>(request: Request): Request => ({
  ...request,
  paths: request.paths.map(userPath),
  profile: request.profile && userPath(request.profile),
});

function checkFolderName(out: string): void {
  const there = statIfPresent(out);
  if (there && !there.isDirectory()) throw outputTaken(out, 'is not a folder');
  if (!there) formatOfName(out, [], 'a folder of CSV files');
}

export function benchmarksHandlers({ sidecars }: Services): Handlers<typeof benchmarksContract> {
  const exportTo = (out: string, input: ExportQuery & ReplaceOptions, signal: AbortSignal) =>
    exportFile({ ...input, out }, (file) =>
      sidecars.queries()('export', { what: input.what, format: input.format, file }, { signal }),
    );

  return {
    'benchmarks.list': listing,
    'benchmarks.preview': (input, { signal }) =>
      sidecars.ingest(signal, (call) => call('preview', withUserPaths(input), { signal })),
    async 'benchmarks.ingest'(input, context) {
      if (input.out === undefined && input.table === undefined)
        throw refusal(
          'no-output',
          'The rows have nowhere to go.',
          'Give {setting:out}, {setting:table}, or both.',
        );
      const out = input.out && userPath(input.out);
      if (out) checkFolderName(out);
      const run = (staging?: string) =>
        sidecars.ingest(context.signal, (call) =>
          call('ingest', { ...withUserPaths(input), out, staging }, context),
        );
      return JSON.parse(await (out ? withStaging(out, run) : run())) as IngestReport;
    },
    'benchmarks.delete': ({ table }) => deleteTable(table),
    'benchmarks.view': ({ table }) => readView(table),
    'benchmarks.saveView': ({ table, view }) => saveView(table, view),
    'benchmarks.profile': profileText,
    'benchmarks.saveProfile': ({ text }) => saveProfile(text),
    'benchmarks.page': (input, { signal }) => sidecars.queries()('page', input, { signal }),
    'benchmarks.filled': (input, { signal }) => sidecars.queries()('filled', input, { signal }),
    'benchmarks.choices': (input, { signal }) => sidecars.queries()('choices', input, { signal }),
    'benchmarks.summary': (input, { signal }) => sidecars.queries()('summary', input, { signal }),
    'benchmarks.comparison': (input, { signal }) => sidecars.queries()('comparison', input, { signal }),
    'benchmarks.sql': (input, { signal }) => sidecars.queries()('sql', input, { signal }),
    'benchmarks.source': (input, { signal }) => sidecars.queries()('source', input, { signal }),
    'benchmarks.export': ({ out, ...input }, { signal }) => exportTo(userPath(out), input, signal),
    'benchmarks.download': (input, { signal }) =>
      exportToWindow('anneal tables query', (out) => exportTo(out, input, signal)),
  };
}
