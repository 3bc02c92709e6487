cargo install --locked --git "${ORK_SOURCE:?set this repository variable to the git URL of ork}" ork
