/**
 * A preload that wraps Dawn, so that the software adapter reports itself as a GPU, and fails when a test tells it to.
 * All else is the real Dawn's. `stand-in-adapter.js` writes its state.
 */
const fs = process.getBuiltinModule('node:fs');
const Module = process.getBuiltinModule('node:module');

const state = () => JSON.parse(fs.readFileSync(process.env.STAND_IN_ADAPTER, 'utf8'));

/** Dawn's objects have their members on prototypes. */
function wrap(object, method, replacement) {
  const original = object[method].bind(object);
  Object.defineProperty(object, method, { value: (...args) => replacement(original, ...args) });
}

function wrapDevice(device) {
  const { queue } = device;
  Object.defineProperty(device, 'queue', { value: queue });
  wrap(queue, 'submit', (submit, commands) => {
    const { fault } = state();
    if (fault === 'lost') device.destroy();
    if (fault !== 'idle') submit(commands);
  });
  const scopes = [];
  wrap(device, 'pushErrorScope', (push, kind) => (scopes.push(kind), push(kind)));
  wrap(device, 'popErrorScope', (pop) =>
    scopes.pop() === 'out-of-memory' && state().fault === 'memory'
      ? pop().then(() => ({ message: 'vkAllocateMemory failed with VK_ERROR_OUT_OF_DEVICE_MEMORY' }))
      : pop(),
  );
  return device;
}

function wrapCreate(create, flags) {
  const { name, vendor, driver, fault } = state();
  fs.appendFileSync(`${process.env.STAND_IN_ADAPTER}.loads`, `${process.argv.slice(1).join(' ')}\n`);
  if (fault === 'crash') process.kill(process.pid, 'SIGKILL');
  const gpu = create(name ? flags.filter((flag) => flag !== `adapter=${name}`) : flags);
  wrap(gpu, 'requestAdapter', async (request, options) => {
    const adapter = await request(options).catch((error) => {
      throw name ? new Error(error.message.replace(/name: '.*'/, `name: '${name}'`)) : error;
    });
    if (name) {
      const { subgroupMinSize, subgroupMaxSize } = adapter.info;
      const value = {
        subgroupMinSize,
        subgroupMaxSize,
        vendor,
        description: driver,
        isFallbackAdapter: false,
      };
      Object.defineProperty(adapter, 'info', { value });
    }
    wrap(adapter, 'requestDevice', (requestDevice, descriptor) => requestDevice(descriptor).then(wrapDevice));
    return adapter;
  });
  return gpu;
}

wrap(Module, '_load', (load, request, ...rest) => {
  const loaded = load(request, ...rest);
  return request === 'webgpu' ? { ...loaded, create: (flags) => wrapCreate(loaded.create, flags) } : loaded;
});
