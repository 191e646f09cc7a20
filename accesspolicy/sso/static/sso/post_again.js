document.getElementById("post-again").submit();
