# Installs the real servers that bench/host-tasks.js needs, and runs it where the hosts have no network.
source "$(dirname "$0")/../.ci/tools.sh"

python python-git mcp-server-git==2026.10.19
python python-sqlite mcp-server-sqlite==2025.4.25 mcp==1.30.0
debian chromium chromium
debian tmux tmux
[ -d "$TOOLS/playwright-mcp" ] ||
  npm install --prefix "$TOOLS/playwright-mcp" --ignore-scripts --no-audit --no-fund @playwright/mcp@0.0.86
CHROMIUM="$(command -v chromium)" bash .ci/suites/hosts.sh npx tsx bench/host-tasks.js "$@"
