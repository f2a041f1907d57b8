import type { VNode } from 'preact';
import { useKeys } from './common/keyboard.ts';
import { Icon } from './common/widgets.tsx';

/** The page follows the system until it is told otherwise. */
function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

export function ThemeSwitch(): VNode {
  useKeys({ t: switchTheme });
  return (
    <button
      class="quiet square"
      aria-label="Switch between light and dark"
      title="Light or dark (t)"
      onClick={switchTheme}
    >
      <Icon shape="theme" />
    </button>
  );
}
