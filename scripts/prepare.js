/** Run by npm after an install in the checkout, and before packing: a package is always built. */
import fs from 'node:fs';
import path from 'node:path';
import { ensureBuild, ensurePackages, root } from './steps.js';

if (!fs.existsSync(path.join(root, 'node_modules', 'rolldown'))) ensurePackages();
ensureBuild();
