<!-- The form that writes a pack, and the report on it. -->
<script lang="ts">
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import { readTypedNumber } from '../../../../core/formats/typed-number.ts';
  import { formatBytes } from '../../../../core/system/units.ts';
  import { shellLine } from '../../../../core/train/settings/command-line.ts';
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import CommandLine from '../../../components/CommandLine.svelte';
  import Field from '../../../components/Field.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { askingToReplace } from '../../../lib/replacing.svelte.ts';
  import TextRow from '../TextRow.svelte';
  import { textFlags, type Lab, type Text } from '../lab.svelte.ts';
  import PackResult from './PackResult.svelte';

  let { lab, model, places, text }: { lab: Lab; model: TensorList; places: OutputPaths; text: Text | null } =
    $props();

  const { packing, path, lossy } = $derived(lab);
  const typed = $derived(readTypedNumber(lab.bits));
  const bits = $derived(lossy ? typed.value : undefined);
  const problem = $derived(typed.problem ?? ((typed.value ?? 0) > 0 ? undefined : 'Type a number above 0.'));
  const isValid = $derived(!lossy || (!problem && (!text || lab.hasValidLimit)));
  const suggested = $derived(`${places.stem}${lossy && isValid ? `-${bits}bit` : ''}.anneal.zip`);
  const out = $derived(lab.packOut.trim() || suggested);
  const used = $derived(lossy ? text : null);
  const words = $derived([
    path,
    ...(lossy ? ['--bits', String(bits)] : []),
    ...textFlags(used),
    '--out',
    out,
  ]);

  function start(event: SubmitEvent) {
    event.preventDefault();
    const input = { path, out, bits, ...used };
    packing.start(input.data ?? [], (signal) =>
      askingToReplace((replace) => call('weights.startPack', { ...input, ...replace }, { signal })),
    );
  }
</script>

<form class="panel stack" onsubmit={start}>
  <label class="row">
    <input type="radio" name="kind" value={false} bind:group={lab.lossy} />
    <strong>Lossless</strong><span class="muted">Unpacking returns the original, byte for byte.</span>
  </label>
  <label class="row">
    <input type="radio" name="kind" value={true} bind:group={lab.lossy} />
    <strong>Quantised</strong><span class="muted"> It saves storage, not memory while the model runs. </span>
  </label>
  {#if lossy}
    <div class="fields">
      <Field
        label="Bits/weight"
        help="At most {formatBytes(((bits ?? 0) * model.weights) / 8)} in all."
        {problem}
        bind:value={lab.bits}
      />
    </div>
    {#if text}<TextRow
        {lab}
        data={text.data}
        purpose="to give more bits to the tensors that the loss is sensitive to. Its last tenth measures the loss"
      />{/if}
  {/if}
  <Field
    label="Save as"
    placeholder={suggested}
    help="A zip of ordinary images. You are asked before it replaces a file."
    bind:value={lab.packOut}
  />
  {#if packing.busy}
    <Working
      text={packing.event?.text ?? 'Starting'}
      fraction={packing.event?.fraction}
      oncancel={() => packing.stop()}
    />
  {:else}
    <div class="row">
      <div class="grow">
        {#if isValid}<CommandLine command={shellLine(['anneal', 'weights', 'pack', ...words])} />{/if}
      </div>
      <button class="primary" disabled={!isValid}>Write the pack</button>
    </div>
  {/if}
</form>
{#if packing.problem && !packing.busy}
  <Notice problem={packing.problem} />
{:else if packing.result && !packing.busy}
  <PackResult {lab} {model} report={packing.result} />
{/if}
