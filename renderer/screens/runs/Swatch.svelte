<!-- The colour of a run's line in the charts. -->
<script lang="ts" module>
  import { MediaQuery } from 'svelte/reactivity';
  import { paletteColour } from '../../../core/charts/figure.ts';
  import { themePalette } from '../../components/chart/axes.ts';

  const dark = new MediaQuery('prefers-color-scheme: dark');
  const palette = $derived.by(() => {
    void dark.current;
    return themePalette();
  });
</script>

<script lang="ts">
  let { colour }: { colour: number | undefined } = $props();
</script>

<span style:background={colour === undefined ? 'none' : paletteColour(colour, palette)}></span>

<style>
  span {
    display: inline-block;
    flex: none;
    width: 10px;
    height: 3px;
    border-radius: 2px;
    vertical-align: middle;
  }
</style>
