double offset();
