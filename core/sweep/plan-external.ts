/** Plans a sweep with an external trainer: its design, checked against the trainer's templates. */
import { refusal } from '../system/errors.ts';
import type { SettingName } from '../train/settings/settings.ts';
import { AXES } from './design/axes.ts';
import { checkWarmup, repetitionNotes } from './design/budgets.ts';
import { changeLabel, within } from './design/changes.ts';
import { branchesByTrunk, designSweep, type Design } from './design/design.ts';
import { isSharedSetting } from './design/shared-settings.ts';
import { isVariable } from './design/keys.ts';
import { runSettings } from './design/runs.ts';
import type { Recipe, SweepRequest } from './design/schema.ts';
import { checkDecay, checkLogFolders, checkTrainer } from './external/check.ts';
import { fillKnown, usesPlaceholder } from './external/template.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { namingApart } from './name-apart.ts';
import { branchValues, decayTrainer, stageTrainer, stageValues, trunkValues } from './placeholders.ts';
import type { SweepRecord } from './record.ts';

function checkRequest(request: SweepRequest, trainer: CommandTrainer): void {
  const { data, valData, mix, initFrom, settings, only, where, tasks } = request;
  const ofTrunks = AXES.flatMap(({ list, varies }) => (list === 'budgets' ? [] : varies));
  // On a server, the device says whether its jobs take a GPU.
  const allowed = [...ofTrunks, 'schedule', where && 'device'];
  const unused = [
    ...(data.length > 0 ? ['data'] : []),
    ...(valData?.length ? ['valData'] : []),
    ...(mix ? ['mix'] : []),
    ...(initFrom ? ['initFrom'] : []),
    ...Object.keys(settings).filter(
      (name) => !allowed.includes(name) && !isSharedSetting(name as SettingName, true),
    ),
  ];
  if (unused.length > 0) {
    throw refusal(
      'bad-setting',
      `${unused.map((key) => `{setting:${key}}`).join(', ')} cannot apply: this sweep runs another trainer.`,
      'Put such values into its command, or under its "variables".',
    );
  }
  if (tasks?.length) {
    const hint = 'Have your command score them, and say under the trainer\'s "scores" where to read each.';
    throw refusal('bad-setting', '{setting:tasks} cannot apply: this sweep runs another trainer.', hint);
  }
  const hint = 'Add one, or leave {setting:trunkOnly} out.';
  if (only === 'trunk' && !trainer.trunk)
    throw refusal('no-trunk-command', 'The trainer has no "trunk" command.', hint);
}

/** A variable that no command has is mistyped, and would make a variant that is none. */
function checkVariables({ variables = {} }: Recipe, templates: (string | undefined)[]): void {
  const unused = Object.keys(variables).find(
    (name) =>
      !usesPlaceholder(
        templates.flatMap((each) => each ?? []),
        name,
      ),
  );
  if (unused === undefined) return;
  throw refusal(
    'bad-variant',
    `"${unused}" is not in its command.`,
    `Write {${unused}} where its value belongs.`,
  );
}

/** A stage finds the model before it by that job's "final_checkpoint", or else takes its `{out}`. */
function checkHandOver(before: CommandTrainer, { decay: command }: CommandTrainer, places: string[]): void {
  if (!usesPlaceholder(command, 'checkpoint')) return;
  const hint = 'Give the job before it a "final_checkpoint" with {out} or {tag} in its path.';
  if (!usesPlaceholder(before.finalCheckpoint ? [before.finalCheckpoint] : before.decay, 'out')) {
    if (!before.finalCheckpoint)
      throw refusal('bad-template', 'Nothing says where its {checkpoint} is.', hint);
    if (new Set(places).size < places.length)
      throw refusal('bad-template', 'Several branches would give it the same {checkpoint}.', hint);
  }
}

function checkVariants(design: Design, trainer: CommandTrainer): void {
  const { recipes = [], decays = [], stages = [], trunks, wanted } = design;
  const later = stages.flatMap(({ command }) => command);
  const ofDecays = decays.flatMap(({ command }) => command);
  for (const recipe of recipes) {
    const templates = [trainer.trunk, trainer.checkpoint, trainer.decay, ofDecays, later].flat();
    within(changeLabel('recipe', recipe), () => checkVariables(recipe, templates));
  }
  const branches = branchesByTrunk(trunks, wanted).flatMap(([trunk, own]) =>
    own.map((branch) => ({ trunk, branch, values: branchValues(design, trainer, trunk, branch) })),
  );
  for (const decay of decays)
    within(changeLabel('decay', decay), () => {
      const own = decayTrainer(design, trainer, { variant: decay.name });
      checkVariables(decay, own.decay);
      const moved = Object.keys(decay.variables ?? {}).find((name) =>
        usesPlaceholder([own.checkpoint], name),
      );
      if (moved)
        throw refusal(
          'bad-variant',
          `"${moved}" is in the path of the trunk's checkpoints.`,
          'Vary it instead.',
        );
      const example = branches.find(({ branch }) => branch.variant === decay.name);
      if (example) checkDecay(own, example.values);
    });
  let before = decayTrainer(design, trainer, wanted[0]);
  for (const stage of stages)
    within(changeLabel('stage', stage), () => {
      const own = stageTrainer(trainer, stage);
      checkVariables(stage, own.decay);
      checkDecay(own, stageValues(design, trainer, branches[0].trunk, branches[0].branch, stage), 'command');
      checkHandOver(
        before,
        own,
        branches.map(({ values }) => fillKnown(before.finalCheckpoint ?? '', values)),
      );
      before = own;
    });
}

export function planExternal(
  request: SweepRequest,
  existing: SweepRecord | null,
  trainer: CommandTrainer,
): Design {
  const usual = designSweep(request, existing, true);
  const { settings, trunks, wanted } = usual;
  const grouped = branchesByTrunk(trunks, wanted);
  for (const [trunk, own] of grouped)
    checkWarmup(own, runSettings(settings, trunk).warmup, (amount) => amount, settings.unit.slice(0, -1));
  checkRequest(request, trainer);
  const passes = new Map(settings.unit === 'epochs' ? wanted.map(({ budget }) => [budget, budget]) : []);
  const [[first, [branch]]] = grouped;
  const trainerNotes = checkTrainer(
    decayTrainer(usual, trainer, branch),
    trunks.map((trunk) => trunkValues(usual, trainer, trunk)),
    branchValues(usual, trainer, first, branch),
    [...(usual.recipes ?? []), ...(usual.decays ?? []), ...(usual.stages ?? []), trainer]
      .flatMap(({ variables = {} }) => Object.keys(variables))
      .concat(Object.keys(usual.vary ?? {}).filter((key) => isVariable(key, trainer))),
  );
  checkVariants(usual, trainer);
  checkLogFolders(
    trainer,
    grouped.flatMap(([trunk, own]) => [
      trunkValues(usual, trainer, trunk),
      ...own.map((each) => branchValues(usual, trainer, trunk, each)),
    ]),
  );
  // The templates are sound, so they can tell which files the trunks and branches would share with other sweeps.
  const apart = namingApart(request, existing, trainer, usual);
  const design = designSweep(request, existing, true, apart.naming);
  return {
    ...design,
    notes: [...design.notes, ...repetitionNotes(passes), ...trainerNotes, ...apart.notes(design)],
  };
}
