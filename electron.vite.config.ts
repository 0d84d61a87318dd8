import { svelte } from '@sveltejs/vite-plugin-svelte';
import { defineConfig } from 'electron-vite';

export default defineConfig({
  main: {
    build: { outDir: 'dist/main', rollupOptions: { input: { index: 'electron/main.ts' } } },
  },
  preload: {
    // A sandboxed preload is one CommonJS file.
    build: {
      outDir: 'dist/preload',
      externalizeDeps: false,
      rollupOptions: {
        input: { index: 'electron/preload/index.ts' },
        output: { format: 'cjs', entryFileNames: '[name].cjs' },
      },
    },
  },
  renderer: {
    root: 'renderer',
    plugins: [svelte()],
    // Inlined fonts would need a looser content security policy.
    build: {
      outDir: 'dist/renderer',
      assetsInlineLimit: 0,
      minify: true,
      rollupOptions: { input: 'renderer/index.html' },
    },
  },
});
