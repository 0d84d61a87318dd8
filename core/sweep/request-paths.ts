/** Makes the paths among a request's variants absolute, since jobs run in another folder than the host. */
import { locateCheckpoint } from '../models/checkpoint.ts';
import { userPath } from '../system/paths.ts';
import type { TrainingText } from '../train/settings/schema.ts';
import { checkedValue, keyOf } from './design/keys.ts';
import type { SweepRequest, Value } from './design/schema.ts';
import type { SweepRecord } from './record.ts';

/** In a new sweep, the first value of a varied text or checkpoint stands for the flag that is left out. */
export function withVariantPaths(request: SweepRequest, existing: SweepRecord | null): SweepRequest {
  if (request.trainer || (existing && 'command' in existing.trainer)) return request;
  const isOnServer = Boolean(request.where?.remoteData?.length) || existing?.remote?.terms.upload === false;
  const textPath = (typed: string) => (isOnServer ? typed : userPath(typed));
  const withText = <T extends Partial<TrainingText>>(change: T): T => ({
    ...change,
    ...(change.data && { data: change.data.map(textPath) }),
    ...(change.valData && { valData: change.valData.map(textPath) }),
  });
  const vary = Object.fromEntries(
    Object.entries(request.vary ?? {}).map(([typed, values]): [string, Value[]] => {
      const key = keyOf(typed.replace(/^--/, ''));
      const checked = () => values.map((value) => checkedValue(key, value, false) as string | string[]);
      if (key === 'init_from')
        return [key, checked().map((value) => locateCheckpoint(userPath(value as string)))];
      if (key !== 'data') return [key === 'mix' ? key : typed, key === 'mix' ? checked() : values];
      const lists = checked().map((value) => [value].flat().map(textPath));
      return [key, lists.map((paths) => (paths.length === 1 ? paths[0] : paths))];
    }),
  );
  const first = (key: string) => (existing ? undefined : (vary[key] as Value[] | undefined)?.at(0));
  return {
    ...request,
    data: request.data.length > 0 ? request.data : ([first('data') ?? []].flat() as string[]),
    mix: request.mix ?? (first('mix') as number[] | undefined),
    initFrom: (first('init_from') as string | undefined) ?? request.initFrom,
    branchFrom: request.branchFrom && userPath(request.branchFrom),
    tasks: request.tasks?.map(userPath),
    vary,
    decays: request.decays?.map(withText),
    stages: request.stages?.map(withText),
  };
}
