/** Runs a query that only a server can answer, such as what its files hold, through `worker.mjs --ask` there. */
import { storeBundle } from '../../jobs/store/bundle.ts';
import type { Problem } from '../../system/errors.ts';
import { supportBundle, workerBundle } from './bundle.ts';
import { provision } from './provision.ts';
import { serverScript, type RemoteShell } from './remote-shell.ts';
import { readServerInfo } from './server-info.ts';
import { missingOnServer, upload } from './upload.ts';

export type QueryResult = { value: unknown } | { problem: Problem };

/** After the set-up line, since a Node that a module provides may need that module's libraries. */
const QUERY = `set -- "$work/$support" "$work" "$node" "$work/$worker/worker.mjs" --ask "$name"
anneal_setup() { eval "$setup"; }
{ anneal_prepare "$setup" && anneal_setup; } >/dev/null 2>&1 </dev/null
cd && ANNEAL_APP_ROOT=$1 ANNEAL_HOME=$2 "\${@:3}"`;

export async function runQuery(
  shell: RemoteShell,
  { name, query, downloadMicromamba }: { name: string; query: unknown; downloadMicromamba: boolean },
  report: (text: string) => void,
): Promise<QueryResult> {
  const info = await readServerInfo(shell);
  const { work } = info;
  const [support, worker] = [supportBundle(), await workerBundle(await storeBundle())];
  await upload(shell, work, await missingOnServer(shell, work, [...support.files, ...worker.files]));
  const { node } = await provision({ shell, info, downloadMicromamba, report }, null);
  const variables = {
    work,
    node,
    name,
    setup: shell.server.setup ?? '',
    support: support.folder,
    worker: worker.folder,
  };
  return JSON.parse(
    await shell.run('read its files', `${serverScript('setup')}\n${QUERY}`, {
      variables,
      input: JSON.stringify(query),
    }),
  ) as QueryResult;
}
