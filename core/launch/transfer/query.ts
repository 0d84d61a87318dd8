/** Questions that only a server can answer, such as what its files hold. `worker.mjs --ask` answers them there. */
import { storeBundle } from '../../jobs/store/bundle.ts';
import { AnnealError, type Problem } from '../../system/errors.ts';
import { supportKit, workerKit } from './bundle.ts';
import { readFacts } from './facts.ts';
import { equip, type EquipOptions } from './provision.ts';
import type { Line } from './remote-shell.ts';
import { notThere, upload } from './upload.ts';

export type Answer = { value: unknown } | { problem: Problem };

const ASK = 'cd && ANNEAL_APP_ROOT=$kit ANNEAL_HOME=$work "$node" "$worker" --ask "$name"';

export async function ask(
  line: Line,
  name: string,
  question: unknown,
  options: EquipOptions,
): Promise<unknown> {
  const facts = await readFacts(line);
  const { work } = facts;
  const [support, worker] = [supportKit(), await workerKit(await storeBundle())];
  await upload(line, work, await notThere(line, work, [...support.parcels, ...worker.parcels]));
  const { node } = await equip(line, facts, null, options);
  const variables = {
    work,
    node,
    name,
    kit: `${work}/${support.folder}`,
    worker: `${work}/${worker.folder}/worker.mjs`,
  };
  const said = await line.run('read its files', ASK, { variables, input: JSON.stringify(question) });
  const answer = JSON.parse(said) as Answer;
  if ('value' in answer) return answer.value;
  throw new AnnealError({ ...answer.problem, message: `On ${line.server.name}: ${answer.problem.message}` });
}
