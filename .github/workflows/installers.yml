# Builds the installers, installs each as a user would, and runs the journeys against it.
name: Installers
on: [push, pull_request]
permissions: { contents: read }
defaults:
  run: { shell: bash }

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      # The app carries this Node.
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm run package
        # Else a pull request's build is not even signed ad hoc, and Apple silicon would not run it. No certificate is given.
        env: { CSC_FOR_PULL_REQUEST: 'true' }
      - uses: actions/upload-artifact@v4
        with:
          name: installers-${{ runner.os }}
          path: |
            release/*.dmg
            release/*.exe
            release/*.AppImage
            release/*.deb
          if-no-files-found: error
          compression-level: 0

  use:
    needs: build
    # One platform's failed build does not hold back the others.
    if: ${{ !cancelled() }}
    name: use (${{ matrix.installer }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - { installer: dmg, os: macos-latest }
          - { installer: exe, os: windows-latest }
          - { installer: AppImage, os: ubuntu-24.04 }
          - { installer: deb, os: ubuntu-24.04 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      # For Playwright. The checkout is not built, so only the installed app can answer.
      - run: npm ci --ignore-scripts
      - uses: actions/download-artifact@v4
        with: { name: 'installers-${{ runner.os }}', path: release }

      - name: Install the dmg
        if: matrix.installer == 'dmg'
        run: |
          hdiutil attach release/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/dmg"
          ditto "$RUNNER_TEMP/dmg/Anneal.app" /Applications/Anneal.app
          hdiutil detach "$RUNNER_TEMP/dmg"
          codesign --verify --deep --strict /Applications/Anneal.app
          echo "ANNEAL_INSTALLED_APP=/Applications/Anneal.app/Contents/MacOS/Anneal" >> "$GITHUB_ENV"
          echo "COMMAND=/Applications/Anneal.app/Contents/Resources/anneal/bin/anneal" >> "$GITHUB_ENV"

      - name: Run the Windows installer
        if: matrix.installer == 'exe'
        shell: pwsh
        run: |
          Start-Process (Get-Item release/*.exe).FullName -ArgumentList /S -Wait
          $app = Get-Item "$env:LOCALAPPDATA\Programs\anneal\Anneal.exe"
          "ANNEAL_INSTALLED_APP=$($app.FullName)" >> $env:GITHUB_ENV
          "COMMAND=$($app.DirectoryName)\resources\anneal\bin\anneal.cmd" >> $env:GITHUB_ENV

      - name: Install the deb
        if: matrix.installer == 'deb'
        run: |
          sudo apt-get update
          sudo apt-get install -y ./release/*.deb
          echo "ANNEAL_INSTALLED_APP=/opt/Anneal/anneal-desktop" >> "$GITHUB_ENV"
          echo "COMMAND=/usr/bin/anneal" >> "$GITHUB_ENV"

      - name: Install the AppImage
        if: matrix.installer == 'AppImage'
        run: |
          app=$HOME/Applications/Anneal-x86_64.AppImage
          install -D release/*.AppImage "$app"
          echo "ANNEAL_INSTALLED_APP=$app" >> "$GITHUB_ENV"
          echo "COMMAND=$app" >> "$GITHUB_ENV"

          # Ubuntu 24.04 denies it the sandbox. It must say so, and serve a browser.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=1
          xvfb-run timeout 30 env BROWSER=true "$app" > said.txt 2>&1 || true
          cat said.txt
          grep -q "lets no AppImage start Electron's sandbox" said.txt
          grep -q '^http://127.0.0.1' said.txt

          # The remedy of docs/installing.md.
          sudo tee /etc/apparmor.d/anneal-appimage <<END
          abi <abi/4.0>,
          profile anneal-appimage "$app" flags=(unconfined) {
            userns,
          }
          END
          sudo apparmor_parser --replace /etc/apparmor.d/anneal-appimage

      - name: Train with nothing on the PATH
        run: |
          path=$RUNNER_TEMP/nothing
          # An AppImage is mounted by the system's fusermount.
          if [[ $COMMAND == *.AppImage ]]; then mkdir "$path" && ln -s /usr/bin/fusermount3 "$path"; fi
          PATH=$path "$COMMAND" train --data README.md --engine portable --n-layer 1 --n-embd 32 --block-size 32 --steps 30
          "$COMMAND" ingest --runs --table runs

      - name: Run the journeys
        if: runner.os == 'Linux'
        run: |
          "$COMMAND" runtime install --download-micromamba
          xvfb-run --auto-servernum npx playwright test --project electron
      - name: Run the journeys
        if: runner.os != 'Linux'
        run: npx playwright test --project electron

      - name: Remove the deb, which keeps the workspace
        if: matrix.installer == 'deb'
        run: |
          sudo apt-get purge -y anneal
          test ! -e /usr/bin/anneal
          ls ~/.local/share/anneal/workspace/jobs/*/summary.json
      - name: Uninstall, which keeps the workspace
        if: matrix.installer == 'exe'
        shell: pwsh
        run: |
          Start-Process "$env:LOCALAPPDATA\Programs\anneal\Uninstall Anneal.exe" -ArgumentList /S -Wait
          if (Test-Path $env:ANNEAL_INSTALLED_APP) { throw 'The app is still there.' }
          if (-not (Test-Path "$env:LOCALAPPDATA\anneal\Data\workspace\jobs\*\summary.json")) { throw 'The run has gone.' }

      - if: failure()
        uses: actions/upload-artifact@v4
        with: { name: 'test-results-${{ matrix.installer }}', path: test-results }
