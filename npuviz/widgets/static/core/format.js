// Figures as people read them, in the same units as npuviz.units, and ticks for axes.

const KIB = 1024;
const MIB = KIB * KIB;
const UNKNOWN = "unknown";

// Ties go to the even digit, as in Python, so that one size never shows as two.
const ROUNDERS = [0, 1, 2].map(
  (maximumFractionDigits) =>
    new Intl.NumberFormat("en", { maximumFractionDigits, roundingMode: "halfEven", useGrouping: false }),
);
const rounded = (value, digits) => ROUNDERS[digits].format(value);

export function formatBytes(count) {
  if (count === null) return UNKNOWN;
  if (count < KIB) return `${count} B`;
  return count < 2 * MIB ? `${rounded(count / KIB, 1)} KiB` : `${rounded(count / MIB, 2)} MiB`;
}

export function formatCount(count) {
  if (count < 1e4) return Math.round(count).toLocaleString("en");
  return count < 1e6 ? `${(count / 1e3).toFixed(1)} k` : `${(count / 1e6).toFixed(2)} M`;
}

export function formatCycles(cycles) {
  return cycles === null ? UNKNOWN : `${formatCount(cycles)} cycles`;
}

export function formatSeconds(seconds) {
  if (seconds === null) return UNKNOWN;
  const [size, unit] = timeUnit(seconds);
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

export function formatPercent(fraction) {
  return fraction === null ? UNKNOWN : `${rounded(fraction * 100, fraction < 0.1 ? 1 : 0)}%`;
}

export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The size and name of the unit that suits a time. */
export function timeUnit(seconds) {
  if (seconds >= 0.9995) return [1, "s"];
  return seconds >= 0.9995e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
}

export function byteUnit(count) {
  if (count >= 2 * MIB) return [MIB, "MiB"];
  return count >= 2 * KIB ? [KIB, "KiB"] : [1, "bytes"];
}

/** About `count` values from `low` to `high` that are round in `unit`, each with its label. */
export function ticks(low, high, count, unit = 1) {
  const rough = (high - low) / unit / Math.max(count, 2);
  if (!(rough > 0)) return [];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough);
  const found = [];
  for (let index = Math.ceil(low / unit / step); index * step * unit <= high; index += 1) {
    found.push({ value: index * step * unit, label: String(Number((index * step).toPrecision(12))) });
  }
  return found;
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
