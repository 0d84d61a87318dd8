<!-- The weight of a moving average, as in TensorBoard. The slider is finest near 1, where long runs need it. -->
<script lang="ts">
  let { value = $bindable() }: { value: number } = $props();

  const WEIGHTS = [0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999];
  const text = $derived(value === 0 ? 'off' : String(value));
  const id = $props.id();
</script>

<div class="row smoothing">
  <label class="muted" for={id}>Smoothing</label>
  <input
    {id}
    type="range"
    max={WEIGHTS.length - 1}
    aria-valuetext={text}
    value={WEIGHTS.findLastIndex((weight) => weight <= value)}
    oninput={({ currentTarget }) => (value = WEIGHTS[currentTarget.valueAsNumber])}
  />
  <span class="figures small" aria-hidden="true">{text}</span>
</div>

<style>
  .smoothing {
    flex: none;
  }
  input {
    width: 90px;
    margin: 0;
  }
  span {
    width: 5ch;
  }
</style>
