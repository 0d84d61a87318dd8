/** Gives each trunk of a sweep a server. Its branches run there too, where its checkpoints are. */
import type { Server } from '../../servers/config/server.ts';
import { selectGpu, type Needs } from '../../servers/pick.ts';
import { refusal } from '../../system/errors.ts';
import { abridge } from '../../system/units.ts';
import type { Candidates } from './candidates.ts';
import type { Choice } from './choose.ts';

/** A server once for each of its free GPUs, in the order in which they would be picked. */
function byFreeGpus({ sites, needs }: Choice): Server[] {
  const views = sites.map(({ view }) => view);
  const passOver: NonNullable<Needs['passOver']> = [];
  for (let pick; needs && (pick = selectGpu(views, { noData: true }, { ...needs, passOver }).pick);)
    passOver.push(pick);
  return passOver.flatMap((card) => sites.find(({ server }) => server.name === card.server)?.server ?? []);
}

/** `settings` has each trunk's, as hidden-depth-heads. */
export function spread(settings: string[], candidates: Candidates, choice: Choice): Server[] {
  const { servers, listed, bySetting } = candidates;
  const unfit = listed && servers.find((server) => !choice.sites.some((site) => site.server === server));
  if (unfit)
    throw refusal(
      'gpu-unfit',
      `${unfit.name} has no GPU that the sweep can use.`,
      'Leave it out of {setting:on}.',
    );
  const unknown = [...bySetting.keys()].filter((setting) => !settings.includes(setting));
  if (unknown.length > 0) {
    const hint = `Its new settings are ${abridge([...new Set(settings)])}.`;
    throw refusal(
      'bad-gpu-choice',
      `{setting:on} names ${abridge(unknown)}, which the sweep does not start.`,
      hint,
    );
  }
  const free = listed ? servers : byFreeGpus(choice);
  const turns = free.length > 0 ? free : [choice.room.server];
  let turn = 0;
  return settings.map((setting) => bySetting.get(setting) ?? turns[turn++ % turns.length]);
}
