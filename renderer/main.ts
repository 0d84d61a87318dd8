import '@fontsource-variable/inter/wght.css';
import 'uplot/dist/uPlot.min.css';
import './styles/tokens.css';
import './styles/base.css';
import { mount } from 'svelte';
import { keepDoubleClicksOnOneControl } from './lib/double-click.ts';
import App from './shell/App.svelte';

keepDoubleClicksOnOneControl();
mount(App, { target: document.body });
