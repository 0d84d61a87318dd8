/**
 * Keeps a sweep of an external trainer from taking a trunk that was trained with other values for its own, and from
 * writing over another sweep's results.
 */
import { isRemote } from '../launch/spec/where-flags.ts';
import { refusal } from '../system/errors.ts';
import { userPath } from '../system/paths.ts';
import { formatList } from '../system/units.ts';
import { rateText } from './design/axes.ts';
import { branchesByTrunk, type Design, type Naming } from './design/design.ts';
import { freeName } from './design/names.ts';
import type { Branch, SweepRequest, Trunk } from './design/schema.ts';
import { findCheckpoints } from './external/find-files.ts';
import { parseCommandTask } from './external/task.ts';
import { usesPlaceholder } from './external/template.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { isJobDone } from './graph.ts';
import type { Described } from './placeholders.ts';
import { branchFolder, type SweepRecord } from './record.ts';
import {
  checkpointsOf,
  isInOwnCopy,
  outputTemplate,
  ownerLocator,
  recipeOf,
  unlessDamaged,
  workingDir,
  workOf,
  type Owner,
  type RecipeKey,
  type Work,
} from './trainer-files.ts';

/** `%` stands for the other sweep's value. */
const DIFFERENCES: Record<RecipeKey, string> = {
  size: 'the model size %',
  lr: 'the learning rate %',
  seed: 'the seed %',
  unit: 'budgets in %',
  trunk: 'another trunk command',
  decayType: 'a % decay',
  decay: 'another decay command',
};

/** The first of `owners` that has other values than `work`, with the first value that differs. */
function findRival(owners: Owner[], work: Work) {
  const own = Object.entries(recipeOf(work)) as [RecipeKey, string | undefined][];
  for (const { sweep, recipe, isActive } of owners) {
    const [key] = own.find(([each, value]) => value && recipe[each] && recipe[each] !== value) ?? [];
    const values = key && DIFFERENCES[key].replace('%', () => recipe[key] as string);
    if (key) return { key, isActive, who: `The sweep “${sweep}”, with ${values},` };
  }
  return null;
}

/** A new name moves the files only if the command is told of it, and the path follows it. */
const followsName = (placeholder: string, command: string[], template = '') =>
  usesPlaceholder(command, placeholder) && usesPlaceholder([template], placeholder);

/**
 * Names new trunks and branches so that they have files of their own. Where the templates allow no such name, it refuses
 * a trunk that would be wrong. Once the design is made, `notes` tells what was renamed, and what is shared all the same.
 */
export function namingApart(
  { where, out }: SweepRequest,
  existing: SweepRecord | null,
  trainer: CommandTrainer,
  sweep: Described,
): { naming: Naming; notes: (design: Design) => string[] } {
  const terms = existing?.remote?.terms;
  const sync = where?.sync === undefined ? terms?.sync : userPath(where.sync);
  const base = { trainer, dir: where?.dir ?? terms?.dir, sync };
  const work = (trunk: Trunk, branch?: Branch) => workOf(base, sweep, trunk, branch);
  const owners = ownerLocator();
  /** Each sentence is said once, with the names of all that it is about. */
  const told = new Map<string, string[]>();
  function tell(sentence: string, name: string): string {
    told.set(sentence, [...(told.get(sentence) ?? []), name]);
    return name;
  }

  /** Null if they would be on a server, which cannot be seen from here. */
  function hasCheckpoints(own: Work): boolean | null {
    const place = checkpointsOf(own);
    if (place === null || ((terms || isRemote(where)) && !isInOwnCopy(place, own))) return null;
    return findCheckpoints(trainer.checkpoint, own.values, workingDir(own)).saved.size > 0;
  }
  const mayBeSaved = (own: Work) => hasCheckpoints(own) !== false;

  function trunkRival(trunk: Trunk) {
    const own = work(trunk);
    const { last, trainers, users } = owners.ofTrunk(own);
    if (last.length > 0 && mayBeSaved(own)) return findRival(last, own);
    return findRival(trainers.length > 0 ? trainers : users, own);
  }

  function nameTrunk(trunk: Trunk): string {
    const rival = trunkRival(trunk);
    const own = work(trunk);
    if (!rival) {
      const isAdopted = trainer.trunk && hasCheckpoints(own);
      return isAdopted
        ? tell('These trunks have checkpoints already, which are used as they are', trunk.name)
        : trunk.name;
    }
    if (!trainer.trunk) {
      const effect = "With no trunk command, this sweep's values apply to its decays alone";
      return tell(`${rival.who} has the same checkpoints. ${effect}`, trunk.name);
    }
    if (followsName('run', trainer.trunk, trainer.checkpoint)) {
      const suffix =
        rival.key === 'lr' ? `_lr${rateText(trunk.lr)}` : rival.key === 'seed' ? `_s${trunk.seed}` : '';
      const stem = trunk.name.includes(suffix) ? trunk.name : trunk.name + suffix;
      const name = freeName(stem, (each) => trunkRival({ ...trunk, name: each }));
      return tell(`${rival.who} has checkpoints under the usual names, so the trunks get others`, name);
    }
    if (!rival.isActive && !mayBeSaved(own)) return trunk.name;
    throw refusal(
      'checkpoints-taken',
      `${rival.who} has the checkpoints ${checkpointsOf(own)}. This sweep would take them for its own trunk.`,
      'Put {run} into the trunk command and into the path of its checkpoints. To branch from them as they are, leave the trunk command out.',
    );
  }

  function nameBranch(branch: Branch, trunk: Trunk): string {
    const rivalOf = (tag: string) => {
      const own = work(trunk, { ...branch, tag });
      return findRival(owners.ofBranch(own, out), own);
    };
    if (followsName('tag', trainer.decay, outputTemplate(trainer))) return freeName(branch.tag, rivalOf);
    const rival = trainer.finalCheckpoint && rivalOf(branch.tag);
    if (!rival) return branch.tag;
    const effect =
      'Unless {tag} or {out} is in the decay command and in that path, these branches write over them';
    return tell(`${rival.who} has the same final checkpoints. ${effect}`, branch.tag);
  }

  /** What the sweep has trained stays, whatever has been edited since. */
  function keptNotes({ wanted }: Design): string[] {
    const kept = branchesByTrunk(existing?.trunks ?? [], wanted).flatMap(([trunk, branches]) => {
      const own = work(trunk);
      const { last, trainers } = owners.ofTrunk(own);
      const isEdited = (branch: Branch) => {
        const folder = branchFolder(out as string, branch);
        if (!isJobDone(folder)) return false;
        const ran = recipeOf({ ...base, ...parseCommandTask(folder) });
        return ran.decay !== recipeOf(work(trunk, branch)).decay;
      };
      const isOtherTrunk = findRival(last.length > 0 ? last : trainers, own) && mayBeSaved(own);
      const edited = unlessDamaged(() => branches.filter(isEdited).map(({ tag }) => tag));
      return [...(isOtherTrunk ? [trunk.name] : []), ...edited];
    });
    if (kept.length === 0) return [];
    return [
      `What was trained with other commands or values stays as it is: ${formatList(kept, 5)}. To train anew, choose another {setting:out}.`,
    ];
  }

  return {
    naming: { trunk: nameTrunk, branch: nameBranch },
    notes: (design) => [
      ...[...told].map(([sentence, names]) => `${sentence}: ${formatList(names, 5)}.`),
      ...keptNotes(design),
    ],
  };
}
