# Shell functions for the tests of remotes. Every repository and server is made by the test itself.
export XDG_CACHE_HOME=$PWD/cache HELM_CACHE_HOME=$PWD/.helm HELM_CONFIG_HOME=$PWD/.helm no_proxy=127.0.0.1

# Commits all files of the repository `vendor`, which the first call creates.
commit() {
  git init -q -b main vendor 2>/dev/null
  git -C vendor add -A
  git -C vendor -c user.name=a -c user.email=a@example.com commit -qm "$1"
}

# Serves a folder on 127.0.0.1:$port until the script ends.
serve() {
  python3 -u -m http.server 0 --bind 127.0.0.1 --directory "$1" >server.log 2>&1 &
  server=$!
  trap 'kill $server' EXIT
  until port=$(grep -om1 'port [0-9]*' server.log); do sleep 0.05; done
  port=${port#port }
}
