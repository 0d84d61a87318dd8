/** What the forms for a run and for a sweep share: the text, and the settings as typed. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import type { ModelInfo } from '../../../core/train/describe-model.ts';
import type { RunRequest } from '../../../core/train/settings/schema.ts';
import {
  ARCHITECTURE_SETTINGS,
  FIELDS,
  hasDefault,
  INHERITED_SETTINGS,
  isSwitch,
  SETTING_NAMES,
  type SettingName,
  type Settings,
} from '../../../core/train/settings/settings.ts';
import { parseShare } from '../../../core/train/settings/shares.ts';
import { call } from '../../lib/api.ts';
import type { StartProgress } from '../../lib/logins.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';
import { WhereForm } from '../remote/where.svelte.ts';

export type Texts = Record<SettingName, string>;

/**
 * A setting whose default follows from others, or from the checkpoint `initFrom`, is left blank while it has that
 * value, so that it keeps following.
 */
export function textsOf(given: Partial<Settings>, initFrom?: string): Texts {
  const text = (name: SettingName) => {
    if (initFrom && INHERITED_SETTINGS.includes(name)) return String(given[name] ?? '');
    const follows = FIELDS[name].default === undefined && hasDefault(given, name);
    return follows ? '' : String(given[name] ?? FIELDS[name].default ?? '');
  };
  return Object.fromEntries(SETTING_NAMES.map((name) => [name, text(name)])) as Texts;
}

export class TrainingForm {
  /** Kept here, because a first start installs the runtime, and the user may look around meanwhile. */
  readonly starting = new Task<void, StartProgress>();
  readonly where = new WhereForm();
  data = $state<string[]>([]);
  valData = $state<string[]>([]);
  /** For text that lies on a server: its paths there, one a line. */
  valDataThere = $state('');
  /** As typed, by path. While all are blank, the paths are mixed by size. */
  shares = $state<Record<string, string>>({});
  field = $state('');
  encoding = $state('');
  name = $state('');
  out = $state('');
  /** Set by `startFrom`. */
  initFrom = $state('');
  /** The model that `initFrom` leads to. */
  readonly parent = new Task<ModelInfo>();
  /** As typed. A blank one takes its default. */
  texts = $state(textsOf({}));

  /** A text that is no number becomes NaN, which no setting allows. */
  readonly settings: Partial<Settings> = $derived(
    Object.fromEntries(
      SETTING_NAMES.filter(
        (name) => this.texts[name].trim() && this.applies(name) && !this.isInherited(name),
      ).map((name) => [name, this.read(name)]),
    ),
  );

  readonly text = $derived({
    data: this.where.readsThere ? [] : [...this.data],
    field: this.field || undefined,
    encoding: this.encoding.trim() || undefined,
  });

  private readonly sources = $derived.by(() => {
    const { readsThere, remoteData } = this.where;
    const valData = readsThere
      ? this.valDataThere.split('\n').flatMap((line) => line.trim() || [])
      : [...this.valData];
    const shares = (readsThere ? remoteData : this.data).map((path) => this.shares[path]?.trim() ?? '');
    return {
      valData: valData.length > 0 ? valData : undefined,
      mix: shares.length > 1 && shares.some(Boolean) ? shares.map(parseShare) : undefined,
    };
  });

  readonly request: RunRequest = $derived({
    ...this.text,
    ...this.sources,
    settings: this.settings,
    name: this.name.trim() || undefined,
    out: this.out.trim() || undefined,
    initFrom: this.initFrom || undefined,
    where: this.where.where(),
  });

  readonly hasText = $derived(this.text.data.length + this.where.remoteData.length > 0);

  private number(name: SettingName) {
    return readTypedNumber(this.texts[name], { whole: FIELDS[name].rule?.whole });
  }

  private read(name: SettingName): Settings[SettingName] {
    if (isSwitch(FIELDS[name])) return this.texts[name] === 'true';
    return FIELDS[name].choices
      ? (this.texts[name] as Settings[SettingName])
      : (this.number(name).value ?? NaN);
  }

  /** What to type instead, if the field's text cannot be read as a number. */
  typingProblem(name: SettingName): string | undefined {
    return Number.isNaN(this.settings[name]) ? this.number(name).problem : undefined;
  }

  applies(name: SettingName): boolean {
    if (name === 'newSchedule') return this.initFrom !== '';
    if (name === 'momentum')
      return (this.texts.optimizer || this.parent.result?.inherited.optimizer) === 'muon';
    if (name === 'nKvHead') return (this.parent.result?.config.architecture ?? this.texts.arch) !== 'gpt2';
    if (name === 'vocabSize') return this.texts.tokenizer === 'bpe' && !this.initFrom;
    return !['decayType', 'decayRatio', 'minDecay'].includes(name) || this.texts.schedule === 'wsd';
  }

  isInherited(name: SettingName): boolean {
    return this.initFrom !== '' && (ARCHITECTURE_SETTINGS as readonly string[]).includes(name);
  }

  type(name: SettingName, text: string): void {
    this.texts[name] = text;
  }

  /** With '', from scratch. */
  startFrom(checkpoint: string): void {
    this.initFrom = checkpoint;
    this.parent.reset();
    if (checkpoint) void this.parent.run((context) => call('models.describe', { checkpoint }, context));
  }

  addText(paths: string[]): void {
    this.data = [...this.data, ...paths].filter((path, index, all) => all.indexOf(path) === index);
  }

  removeText(path: string): void {
    this.data = this.data.filter((each) => each !== path);
  }

  addValidation(paths: string[]): void {
    this.valData = [...this.valData, ...paths].filter((path, index, all) => all.indexOf(path) === index);
  }

  removeValidation(path: string): void {
    this.valData = this.valData.filter((each) => each !== path);
  }

  chooseField(field: string): void {
    this.field = field;
  }

  fill({
    data,
    valData = [],
    mix = [],
    field = '',
    encoding = '',
    name = '',
    out = '',
    initFrom = '',
    settings,
    where,
  }: RunRequest): void {
    // Without a word on it, the place stays the one that the user last chose.
    if (where) this.where.fill(where);
    else this.where.textThere = false;
    const there = where?.remoteData?.length ? where.remoteData : null;
    Object.assign(this, {
      data: there ? [] : [...data],
      valData: there ? [] : [...valData],
      valDataThere: there ? valData.join('\n') : '',
      shares: Object.fromEntries((there ?? data).map((path, at) => [path, String(mix[at] ?? '')])),
      field,
      encoding,
      name: name.slice(0, 200),
      out,
    });
    this.startFrom(initFrom);
    this.texts = textsOf(settings, initFrom);
    this.starting.problem = undefined;
  }

  /** After a start, the next form keeps the settings, and nothing that belonged to that one start. */
  forgetInputs(): void {
    [this.data, this.valData, this.shares] = [[], [], {}];
    this.valDataThere = this.field = this.encoding = this.name = this.out = '';
    this.startFrom('');
  }
}
