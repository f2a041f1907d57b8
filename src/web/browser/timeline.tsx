import type { VNode } from 'preact';
import { formatDuration } from '../../model/duration.ts';
import { counted } from '../../model/phrases.ts';
import type { Report, TimelineBar, TimelineChart } from '../data/page-data.ts';
import { moveFocus } from './common/keyboard.ts';
import { PhaseSwitch } from './common/phase-switch.tsx';
import { hrefOf, type Route } from './common/route.ts';
import { useStored } from './common/stored.ts';
import { classes, ObjectName, Paged, Prose, StateLabel } from './common/widgets.tsx';

const BASES = {
  simulated: 'Simulated. The order is real, and the durations are made up.',
  measured: 'Measured on the cluster.',
  recorded: 'From the times that the cluster has recorded, which are whole seconds.',
};
const LEGEND = { waiting: 'waiting', wave: 'waiting for a wave alone', applied: 'applied', deleting: 'deleting' };
const ROWS_AT_FIRST = 200;
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000);

export function TimelineTab({ report, route }: { report: Report; route: Route }): VNode {
  const chart = report.timelines.find(({ picture }) => picture === route.phase) ?? report.timelines[0]!;
  const pictures = report.pictures.filter(({ id }) => report.timelines.some(({ picture }) => picture === id));
  const [isCriticalOnly, setCriticalOnly] = useStored(
    `critical path ${route.subject}`,
    chart.bars.length > ROWS_AT_FIRST,
  );
  const path = chart.criticalPath.map((index) => chart.bars[index]!);
  const bars = isCriticalOnly ? path : chart.bars;
  const linkTo = ({ id }: TimelineBar): string =>
    hrefOf({ subject: route.subject, view: 'order', phase: chart.picture, object: id });
  return (
    <>
      <div class="toolbar">
        <PhaseSwitch pictures={pictures} route={{ ...route, phase: chart.picture }} />
        <span class="aside basis">{BASES[chart.basis]}</span>
        <label>
          <input type="checkbox" checked={isCriticalOnly} onChange={() => setCriticalOnly(!isCriticalOnly)} />
          Critical path only
        </label>
      </div>
      <main class="sheet timeline" onKeyDown={moveFocus}>
        <Figures chart={chart} />
        {path.length > 0 && (
          <nav class="panel chips path" aria-label="Critical path">
            <b>Critical path</b>
            <Paged key={chart.picture} items={path} size={20}>
              {(bar, index) => (
                <>
                  {index > 0 && '→'}
                  <a href={linkTo(bar)}>
                    <ObjectName kind={bar.kind} name={bar.name} />
                  </a>
                </>
              )}
            </Paged>
          </nav>
        )}
        <section class="panel">
          <Axis duration={chart.duration} />
          <Paged key={chart.picture} items={bars} size={ROWS_AT_FIRST}>
            {(bar) => <Row bar={bar} duration={chart.duration} href={linkTo(bar)} isCritical={path.includes(bar)} />}
          </Paged>
          <p class="legend">
            {Object.entries(LEGEND).map(([kind, text]) => (
              <span>
                <i class={`stretch ${kind}`} /> {text}
              </span>
            ))}
            <span>◆ on the critical path</span>
          </p>
        </section>
      </main>
    </>
  );
}

function Figures({ chart }: { chart: TimelineChart }): VNode {
  const { duration, lostToWaves, isComplete, basis, bars, criticalPath } = chart;
  const mark = basis === 'simulated' && <span class="tag">simulated</span>;
  const share = Math.round((100 * (lostToWaves ?? 0)) / (duration || 1));
  return (
    <div class="figures">
      <p class="panel">
        <b>{formatDuration(duration)}</b> {mark}
        <span>{isComplete ? `for ${counted(bars.length, 'object')}` : 'so far, and not finished'}</span>
      </p>
      <p class="panel">
        <b>{counted(criticalPath.length, 'object')}</b>
        <span>on the critical path, which sets that time</span>
      </p>
      {lostToWaves !== undefined && (
        <p class="panel">
          <b>
            {formatDuration(lostToWaves)} · {share}%
          </b>{' '}
          {mark}
          <span>
            <Prose
              text={`went to wave numbers that no known need asks for${share > 0 ? '; `--order needs` drops them' : ''}`}
            />
          </span>
        </p>
      )}
    </div>
  );
}

const percent = (time: number, duration: number): string => `${(100 * time) / (duration || 1)}%`;

function Axis({ duration }: { duration: number }): VNode {
  const tick = TICKS.find((length) => duration / length <= 8) ?? Math.ceil(duration / 8 / 3_600_000) * 3_600_000;
  const times = Array.from({ length: Math.floor(duration / tick) + 1 }, (_, index) => index * tick);
  return (
    <div class="row axis" aria-hidden="true">
      <span />
      <span class="track">
        {times.map((time) => (
          <span style={{ left: percent(time, duration) }}>
            {time < 60_000 ? `${time / 1000}s` : formatDuration(time)}
          </span>
        ))}
      </span>
    </div>
  );
}

function Row({
  bar,
  duration,
  href,
  isCritical,
}: {
  bar: TimelineBar;
  duration: number;
  href: string;
  isCritical: boolean;
}): VNode {
  const { kind, name, hook, action, state, wait, start, end, needsMet = start } = bar;
  const stretch = (what: keyof typeof LEGEND, from?: number, to = duration): VNode | false =>
    from !== undefined &&
    from <= to && (
      <i
        class={`stretch ${what}`}
        title={`${LEGEND[what]} from ${formatDuration(from)} to ${formatDuration(to)}${what === 'waiting' && wait ? `: ${wait.text}` : ''}`}
        style={{ left: percent(from, duration), width: percent(Math.min(to, duration) - from, duration) }}
      />
    );
  return (
    <a class={classes('row', isCritical && 'critical')} href={href} title={`${kind} ${name}`} data-stop>
      <span class="subject">
        <span class="diamond" aria-label={isCritical ? 'on the critical path' : undefined}>
          {isCritical && '◆'}
        </span>
        <ObjectName kind={kind} name={name} />
        {hook && <span class="tag">hook</span>}
        {wait?.quorum && (
          <span class="quorum" title={wait.text}>
            {wait.quorum}
          </span>
        )}
      </span>
      <span class="track">
        {stretch('waiting', 0, action === 'unchanged' ? end : needsMet)}
        {needsMet !== start && action !== 'unchanged' && stretch('wave', needsMet, start)}
        {action !== 'unchanged' && stretch(action === 'delete' ? 'deleting' : 'applied', start, end)}
      </span>
      {action === 'unchanged' && state === 'ready' ? (
        <span class="state">unchanged</span>
      ) : (
        <StateLabel state={state} />
      )}
      <span class="time">{end !== undefined && formatDuration(end)}</span>
    </a>
  );
}
