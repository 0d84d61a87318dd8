import fs from 'node:fs';
import path from 'node:path';
import { validateConfiguration } from 'app-builder-lib/out/util/config/config.js';
import { expect, test } from 'vitest';
import { APP_ID, DESKTOP_FILE } from '../../electron/identity.ts';
import { builderConfig, IDS } from '../../scripts/package/config.js';
import { filesIn, isNeeded } from '../../scripts/package/packages.js';
import { ROOT } from '../support/anneal.js';

test("the configuration passes electron-builder's schema, and has the app's own ids", async () => {
  const validate = (config) => validateConfiguration(config, { isEnabled: false });
  const config = builderConfig('/project', '/output');
  await validate(config);
  await expect(validate({ ...config, nsis: { oneclick: true } })).rejects.toThrow('nsis');
  expect(IDS).toEqual({ APP_ID, DESKTOP_FILE });
  for (const file of [config.mac.entitlements, config.linux.extraFiles[0].from])
    expect(fs.existsSync(file)).toBe(true);
});

test.each([
  ['darwin-arm64', ['darwin-universal/dawn.node']],
  ['linux-x64', ['linux-x64/dawn.node']],
  ['win32-x64', ['win32-x64/d3dcompiler_47.dll', 'win32-x64/dawn.node', 'win32-x64/dxcompiler.dll']],
])("an app for %s has its own Dawn, and the servers' addon for locks", (platform, dawn) => {
  const binaries = (folder) =>
    filesIn(path.join(ROOT, 'node_modules', folder)).filter(
      (file) => /\.(node|dll|bare)$/.test(file) && isNeeded(`${folder}/${file}`, platform),
    );
  expect(binaries('webgpu/dist')).toEqual(dawn);
  expect(new Set(binaries('fs-native-extensions/prebuilds').map(path.dirname))).toEqual(
    new Set([platform, 'linux-x64', 'linux-arm64']),
  );
});
