name: Test
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - run: npm test

  # The journeys in the real Electron app.
  electron:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci --ignore-scripts
      - run: npm run build
      - run: node node_modules/electron/install.js
        env: { ELECTRON_GET_USE_PROXY: '1' }
      # Only Linux has a native runtime.
      - if: runner.os == 'Linux'
        run: node bin/anneal.js runtime install --download-micromamba
      - if: runner.os == 'Linux'
        run: |
          sudo chown root node_modules/electron/dist/chrome-sandbox
          sudo chmod 4755 node_modules/electron/dist/chrome-sandbox
          xvfb-run npx playwright test --project electron
      - if: runner.os != 'Linux'
        run: npx playwright test --project electron
